#include "pkg/advisor/prices.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <set>

#include "pkg/base/csv.h"
#include "pkg/workloads/node_pools.h"

namespace ebbway::advisor {
namespace {

constexpr std::string_view kCapacityColumn = "capacity_type";
constexpr double kHighestPrice = 1e9;

struct PriceCell {
  std::string type;
  std::string text;
  size_t line = 0;
  std::string column;
  bool is_spot = false;
  // How long a time the price is for.
  double hours = 1;
  std::string number;
  std::string currency;

  [[noreturn]] void refuse(std::string_view why) const {
    throw InputError("line {}: {} is \"{:.40}\"; {}", line, column, text, why);
  }
  [[noreturn]] void refuseAsNoPrice() const {
    refuse("expected a price such as 0.192, or nothing for a type with no price");
  }
};

// The single bytes are the euro, pound and yen as Excel saves them on Windows.
bool isCurrency(std::string_view text) {
  constexpr auto kSigns = std::to_array<std::string_view>(
      {"", "$", "€", "£", "¥", "₹", "₩", "kr", "zł", "\x80", "\xa3", "\xa5"});
  const std::string_view letters = text.substr(0, text.size() - (text.ends_with('$') ? 1 : 0));
  return std::ranges::contains(kSigns, text) ||
         (std::ranges::all_of(letters, absl::ascii_isupper) &&
          (text.size() == 3 || text == "R$" || text == "A$" || text == "C$"));
}

// As a list may write it after a price, or in a column of units.
std::optional<double> hoursIn(std::string_view period) {
  static constexpr auto kPeriods =
      std::to_array<std::pair<std::string_view, double>>({{"secondly", 1.0 / 3600},
                                                          {"minutely", 1.0 / 60},
                                                          {"hourly", 1},
                                                          {"hour", 1},
                                                          {"hours", 1},
                                                          {"1 hour", 1},
                                                          {"hr", 1},
                                                          {"hrs", 1},
                                                          {"h", 1},
                                                          {"daily", 24},
                                                          {"day", 24},
                                                          {"weekly", 7 * 24},
                                                          {"monthly", kHoursInMonth},
                                                          {"month", kHoursInMonth},
                                                          {"annually", 12 * kHoursInMonth},
                                                          {"year", 12 * kHoursInMonth}});
  const auto* found = std::ranges::find(kPeriods, absl::AsciiStrToLower(period),
                                        &decltype(kPeriods)::value_type::first);
  return found == kPeriods.end() ? std::nullopt : std::optional{found->second};
}

// Returns the rest of the cell. It says most about its period, and then its row, and its column.
std::string_view splitOffPeriod(PriceCell& cell, std::string_view unit) {
  const std::string_view text = cell.text;
  if (const size_t gap = text.find_last_of(" /"); gap != std::string_view::npos) {
    if (const std::optional<double> hours = hoursIn(text.substr(gap + 1))) {
      cell.hours = *hours;
      return text.substr(0, gap);
    }
  }
  if (!unit.empty()) {
    const std::optional<double> hours = hoursIn(unit);
    if (!hours) {
      cell.refuse(fmt::format("its unit is \"{:.40}\", and no period such as hour or month", unit));
    }
    cell.hours = *hours;
  } else if (const std::string& name = cell.column; !name.contains("hour")) {
    if (name.contains("year") || name.contains("annual") || name.contains("week") ||
        name.contains("day") || name.contains("daily")) {
      cell.refuse(
          "its column may not be hourly; name that hourly_price, or write the period after each "
          "price");
    }
    cell.hours = name.contains("month") ? kHoursInMonth : 1;
  }
  return text;
}

bool isForSpot(const CsvRow& row) {
  const std::string word =
      absl::StrReplaceAll(columnName(row.text(kCapacityColumn)), {{"_", ""}, {"-", ""}});
  const bool is_spot = word == "spot" || word == "preemptible";
  if (!is_spot && word != "ondemand" && word != "regular" && !word.empty()) {
    throw InputError("line {}: {} is \"{:.40}\"; expected spot or on-demand", row.line(),
                     kCapacityColumn, row.text(kCapacityColumn));
  }
  return is_spot;
}

void splitOffCurrency(PriceCell& cell, std::string_view unit) {
  const std::string bare =
      absl::StrReplaceAll(splitOffPeriod(cell, unit), {{" ", ""}, {"\u202f", ""}});
  const std::string text = absl::StrReplaceAll(bare, {{"\xa0", ""}});
  const size_t first = text.find_first_of("0123456789.,");
  const size_t last = text.find_last_of("0123456789");
  if (last == std::string::npos) {
    cell.refuseAsNoPrice();
  }
  cell.number = text.substr(first, last + 1 - first);
  cell.currency = text.substr(0, first) + text.substr(last + 1);
  if (!isCurrency(cell.currency)) {
    cell.refuseAsNoPrice();
  }
}

std::optional<PriceCell> priceIn(const CsvRow& row, const PriceColumns& columns) {
  PriceCell cell{absl::AsciiStrToLower(row.text(columns.type)),
                 std::string{row.text(columns.price)}, row.line(), columns.price};
  if (cell.text.empty() || absl::EqualsIgnoreCase(cell.text, "unavailable")) {
    return std::nullopt;
  }
  if (cell.type.empty()) {
    cell.refuse("its row has no " + columns.type);
  }
  cell.is_spot = isForSpot(row);
  // Beside hourly_price, a column of units is about something else.
  splitOffCurrency(cell, cell.column.contains("hour") ? "" : row.text("unit"));
  if (!row.text("currency").empty()) {
    cell.currency = absl::AsciiStrToUpper(row.text("currency"));
  }
  return cell;
}

// The mark in "1,234", which may as well part thousands.
std::optional<char> doubtfulMark(std::string_view number) {
  const size_t mark = number.find_first_of(".,");
  const bool could_group =
      mark >= 1 && mark <= 3 && number.size() == mark + 4 && number.front() != '0';
  return could_group ? std::optional{number[mark]} : std::nullopt;
}

std::optional<char> sureDecimalMark(std::string_view number) {
  const size_t mark = number.find_last_of(".,");
  return mark == std::string_view::npos || doubtfulMark(number) ? std::nullopt
                                                                : std::optional{number[mark]};
}

// `marks` are the decimal marks that the file is known to use.
double valueOf(const PriceCell& cell, const std::set<char>& marks) {
  if (const auto mark = doubtfulMark(cell.number); mark && marks != std::set{*mark}) {
    cell.refuse(
        fmt::format("cannot tell whether \"{}\" parts thousands or decimals; write it with no "
                    "mark, or with four decimals",
                    *mark));
  }
  std::string number = cell.number;
  if (number.contains('.') && number.contains(',')) {
    std::erase(number, number[number.find_first_of(".,")]);
  }
  std::ranges::replace(number, ',', '.');
  double value = 0;
  if (!absl::SimpleAtod(number, &value) || number.contains('x') || value > kHighestPrice) {
    cell.refuseAsNoPrice();
  }
  return value / cell.hours;
}

}  // namespace

Result<Prices> Prices::parse(std::string_view text, const PriceColumns& columns) {
  const std::string asked_type = columnName(columns.type);
  const std::string_view only_key = asked_type;
  Result<Prices> parsed = catchInputError([&] {
    Prices prices;
    std::optional<PriceColumns> chosen;
    std::vector<PriceCell> cells;
    std::set<char> marks;
    std::string currency;
    // Spreadsheets use semicolons where the comma is the decimal mark.
    char likely_mark = '.';
    const auto keys = asked_type.empty() ? std::span<const std::string_view>{kTypeColumns}
                                         : std::span{&only_key, 1};
    readCsv(text, keys, [&](const CsvRow& row) {
      if (!chosen) {
        chosen = chooseColumns(row, columns);
        prices.knows_spot_ = std::ranges::contains(row.header(), kCapacityColumn);
      }
      likely_mark = row.delimiter() == ';' ? ',' : '.';
      std::optional<PriceCell> found = priceIn(row, *chosen);
      if (!found) {
        return;
      }
      PriceCell& cell = *found;
      currency = currency.empty() ? cell.currency : currency;
      if (!cell.currency.empty() && cell.currency != currency) {
        cell.refuse("an earlier price is in another currency");
      }
      if (const auto mark = sureDecimalMark(cell.number)) {
        marks.insert(*mark);
      }
      cells.push_back(std::move(cell));
    });
    if (marks.empty()) {
      marks.insert(likely_mark);
    }
    for (const PriceCell& cell : cells) {
      const double value = valueOf(cell, marks);
      if (prices.hourly_.try_emplace({cell.type, cell.is_spot}, value).first->second != value) {
        cell.refuse(fmt::format("an earlier line gives {} another price", cell.type));
      }
    }
    return prices;
  });
  if (failedAs(ErrorKind::NotFound, parsed) && asked_type.empty()) {
    return fail("{}; name another with --type-column", parsed.error().message);
  }
  return parsed;
}

std::optional<double> Prices::monthlyCost(const Node& node) const {
  const auto found =
      hourly_.find({absl::AsciiStrToLower(instanceTypeOf(node)), knows_spot_ && isSpot(node)});
  return found == hourly_.end() ? std::nullopt : std::optional{found->second * kHoursInMonth};
}

}  // namespace ebbway::advisor
