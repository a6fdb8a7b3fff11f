"""Single-trial latencies of an evoked response, from MNE's epochs: python mne_epochs.py

The epochs are synthetic, so nothing is downloaded. Needs `pip install mne`.
"""

import mne
import numpy as np

import pycongeal as pc

# 60 trials of 16 EEG channels in volts: a P300 whose latency varies by 40 ms, in correlated noise.
rng = np.random.default_rng(0)
times = np.arange(-50, 200) / 250
latencies = rng.normal(0.35, 0.04, 60)
response = np.exp(-0.5 * ((times - latencies[:, None, None]) / 0.04) ** 2)
sources = rng.normal(size=(60, 16, 250))
noise = rng.normal(size=(16, 16)) @ (0.05 * sources.cumsum(-1) + 0.3 * sources)
volts = 4e-6 * (np.linspace(-1, 2, 16)[:, None] * response + noise)
epochs = mne.EpochsArray(volts, mne.create_info(16, 250, "eeg"), tmin=times[0], verbose=False)
epochs.set_eeg_reference("average", verbose=False)

# With times=, the window, the bound and the lags are in seconds.
result = pc.congeal_signals(
    epochs.get_data(picks="data"), times=epochs.times, window=(0.15, 0.6), max_shift=0.15
)
print(result)
print(f"error {1e3 * np.std(result.lags - latencies):.1f} ms")
print(f"claimed {1e3 * result.lag_errors.mean():.1f} ms")
result.plot().save("before_after.png")

# The same lags for every channel, those left out of the fit too, and back into MNE.
moved = result.apply(epochs.get_data())
aligned = mne.EpochsArray(moved, epochs.info, epochs.events, epochs.tmin, verbose=False)[result.ok]
for name, trials in {"before": epochs, "after": aligned}.items():
    print(f"peak {name}: {1e6 * trials.average().data.max():.1f} uV")
