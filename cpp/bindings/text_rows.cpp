// Columns as lines of text, for point files. Python's repr is slow, and std::to_chars takes no
// floats in the libraries of older systems.
#include <charconv>
#include <cmath>
#include <functional>
#include <string>

#include "points.hpp"

namespace congeal::python {
namespace {

/// The powers of ten that a double holds exactly.
constexpr auto kTens = [] {
  std::array<double, 23> tens{1};
  for (std::size_t k = 1; k < tens.size(); ++k) tens[k] = 10 * tens[k - 1];
  return tens;
}();

/// The number `digits` / 10^`places`.
struct Decimal {
  std::int64_t digits;
  int places;
};

/// The places after the point that give `size` so many significant digits.
int places_for(double size, int digits) {
  int places = 0;
  while (size * kTens[places + 1] < kTens[digits]) ++places;
  return places;
}

/// Nine digits always read back as the same float.
Decimal to_decimal(float size) {
  const int places = places_for(size, 9);
  return {std::llrint(size * kTens[places]), places};
}

/// Seventeen always read back as the same double, and fewer often do.
Decimal to_decimal(double size) {
  int places = places_for(size, 15);
  for (const int last = places + 2; places < last; ++places) {
    // Both numbers are exact, so their quotient is what a reader makes of them (Clinger 1990).
    const double digits = std::rint(size * kTens[places]);
    if (digits < 0x1p53 && digits / kTens[places] == size) return {std::int64_t(digits), places};
  }
  const double rounded = size * kTens[places], lost = std::fma(size, kTens[places], -rounded);
  return {std::int64_t(rounded) + std::llrint(lost), places};
}

template <class T>
void append_whole(std::string& text, T value) {
  char digits[24];
  text.append(digits, std::to_chars(digits, std::end(digits), value).ptr);
}

/// With a mark and at least one place, so that it is read as a float again.
template <class T>
void append_real(std::string& text, T value, char mark) {
  constexpr bool kSingle = std::is_same_v<T, float>;
  const T size = std::abs(value);
  if (size != 0 && !(size >= 1e-4 && size < (kSingle ? 1e9 : 1e15))) {
    const std::string usual =
        kSingle ? py::str("{:.9}").format(value) : py::repr(py::float_(value));
    for (const char letter : usual) text += letter == '.' ? mark : letter;
    return;
  }
  const Decimal decimal = size == 0 ? Decimal{0, 0} : to_decimal(size);
  char buffer[48];
  char* const digits = std::fill_n(buffer, 24, '0');
  char* end = std::to_chars(digits, std::end(buffer), decimal.digits).ptr;
  char* const point = end - decimal.places;
  for (*end++ = '0'; end > point + 1 && end[-1] == '0';) --end;
  if (std::signbit(value)) text += '-';
  text.append(std::min(digits, point - 1), point).append(1, mark).append(point, end);
}

using AppendCell = std::function<void(std::string& text, py::ssize_t row)>;

template <class T>
AppendCell cells_of(const py::handle& column, char mark) {
  return [values = py::reinterpret_borrow<py::array_t<T>>(column).template unchecked<1>(), mark](
             std::string& text, py::ssize_t row) {
    if constexpr (std::is_integral_v<T>) {
      (void)mark, append_whole(text, values(row));
    } else {
      append_real(text, values(row), mark);
    }
  };
}

AppendCell cells_of(const py::handle& column, char mark) {
  if (py::isinstance<py::array_t<double>>(column)) return cells_of<double>(column, mark);
  if (py::isinstance<py::array_t<float>>(column)) return cells_of<float>(column, mark);
  if (py::isinstance<py::array_t<std::int64_t>>(column))
    return cells_of<std::int64_t>(column, mark);
  return [cells = column.cast<std::vector<std::string>>()](std::string& text, py::ssize_t row) {
    text += cells[row];
  };
}

/// Each column is an aligned array of float64, float32 or int64, or a list of strings.
py::bytes text_rows(const py::list& columns, const std::string& delimiter, char mark) {
  const std::size_t rows = py::len(columns[0]);
  std::vector<AppendCell> cells;
  for (const py::handle column : columns) {
    if (py::len(column) != rows) throw py::value_error("the columns differ in length");
    cells.push_back(cells_of(column, mark));
  }
  std::string text;
  for (std::size_t row = 0; row < rows; ++row) {
    for (const AppendCell& append : cells) {
      if (&append != cells.data()) text += delimiter;
      append(text, py::ssize_t(row));
    }
    text += '\n';
  }
  return text;
}

}  // namespace

void bind_text_rows(py::module_& module) { module.def("text_rows", text_rows); }

}  // namespace congeal::python
