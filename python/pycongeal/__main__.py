"""``python -m pycongeal`` is the ``pycongeal`` command."""

from pycongeal.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
