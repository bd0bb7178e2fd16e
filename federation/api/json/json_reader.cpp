#include <charconv>
#include <cmath>

#include <boost/json/basic_parser_impl.hpp>
#include <fmt/core.h>

#include "federation/api/json/json_text.h"
#include "federation/api/json/status.h"

namespace kubefed::api {
namespace {

using boost::json::error_code;
using Piece = boost::json::string_view;

// Boost's own tree builder rounds decimals wrongly and hides duplicate keys.
class TreeBuilder {
 public:
  static constexpr size_t max_array_size = JsonArray::max_size();
  static constexpr size_t max_object_size = JsonObject::max_size();
  static constexpr size_t max_string_size = boost::json::string::max_size();
  static constexpr size_t max_key_size = max_string_size;

  explicit TreeBuilder(std::vector<std::string>* duplicates) : duplicates_(duplicates) {}
  Json Take() { return std::move(root_); }

  static bool on_document_begin(error_code&) { return true; }
  static bool on_document_end(error_code&) { return true; }
  static bool on_comment_part(Piece, error_code&) { return true; }
  static bool on_comment(Piece, error_code&) { return true; }
  bool on_array_begin(error_code&) { return Open(&Json::emplace_array); }
  bool on_object_begin(error_code&) { return Open(&Json::emplace_object); }
  bool on_array_end(size_t, error_code&) { return Close(); }
  bool on_object_end(size_t, error_code&) { return Close(); }
  bool on_key_part(Piece piece, size_t, error_code&) { return Hold(piece); }
  bool on_string_part(Piece piece, size_t, error_code&) { return Hold(piece); }
  bool on_number_part(Piece piece, error_code&) { return Hold(piece); }
  bool on_string(Piece piece, size_t, error_code&) {
    NextSlot().emplace_string() = Whole(piece);
    held_.clear();
    return true;
  }
  bool on_int64(int64_t value, Piece, error_code&) { return Put(value); }
  bool on_uint64(uint64_t value, Piece, error_code&) { return Put(static_cast<double>(value)); }
  bool on_bool(bool value, error_code&) { return Put(value); }
  bool on_null(error_code&) { return Put(nullptr); }

  bool on_double(double, Piece piece, error_code& error) {
    Json number = ParseDecimal(Whole(piece));
    if (number.is_null()) error = boost::json::error::exponent_overflow;
    return !error && Put(std::move(number));
  }

  bool on_key(Piece piece, size_t, error_code&) {
    JsonObject& object = open_.back().container->get_object();
    // Left to itself, it grows by one at first, and allocates each time.
    object.reserve(3);
    const auto [entry, added] = object.emplace(Whole(piece), nullptr);
    open_.back().entry = entry;
    held_.clear();
    if (!added && duplicates_ && duplicates_->size() < kMaxReportedFields) duplicates_->push_back(Path());
    return true;
  }

 private:
  struct Level {
    Json* container;
    boost::json::key_value_pair* entry = nullptr;  // The one being read, in an object.
  };

  bool Hold(Piece piece) {
    held_ += piece;
    return true;
  }
  std::string_view Whole(Piece last) { return held_.empty() ? std::string_view(last) : held_ += last; }

  Json& NextSlot() {
    if (open_.empty()) return root_;
    const Level& level = open_.back();
    return level.entry ? level.entry->value() : level.container->get_array().emplace_back(nullptr);
  }
  template <typename Value>
  bool Put(Value value) {
    NextSlot() = std::move(value);
    held_.clear();
    return true;
  }
  template <typename Emplace>
  bool Open(Emplace emplace) {
    Json& slot = NextSlot();
    (slot.*emplace)();
    open_.push_back({&slot});
    return true;
  }
  bool Close() {
    open_.pop_back();
    return true;
  }

  [[nodiscard]] std::string Path() const {
    std::string path;
    for (const Level& level : open_) {
      path = level.entry ? FieldPath(path, level.entry->key())
                         : fmt::format("{}[{}]", path, level.container->get_array().size() - 1);
    }
    return path;
  }

  std::vector<std::string>* duplicates_;
  Json root_;
  std::vector<Level> open_;
  std::string held_;
};

// Takes one value, and the space after it, off the front.
Json TakeValue(std::string_view& text, std::vector<std::string>* duplicates) {
  boost::json::parse_options options;
  options.max_depth = kMaxParsedNesting;
  boost::json::basic_parser<TreeBuilder> parser(options, duplicates);
  error_code error;
  text.remove_prefix(parser.write_some(false, text.data(), text.size(), error));
  if (error == boost::json::error::too_deep)
    throw BadRequest("invalid JSON: nested more than " + std::to_string(kMaxNesting) + " deep");
  if (error) throw BadRequest("invalid JSON: " + error.message());
  return parser.handler().Take();
}

}  // namespace

Json ParseJson(std::string_view text, std::vector<std::string>* duplicates) {
  Json value = TakeValue(text, duplicates);
  if (!text.empty()) throw BadRequest("invalid JSON: extra data");
  return value;
}

std::vector<Json> ParseJsonStream(std::string_view text) {
  std::vector<Json> values;
  do {
    values.push_back(TakeValue(text, nullptr));
  } while (!text.empty());
  return values;
}

Json ParseDecimal(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end() || error == std::errc::invalid_argument || !std::isfinite(value)) return nullptr;
  // What is too small to hold is zero, as in Go.
  const bool tiny = text.contains("e-") || text.contains("E-");
  if (error != std::errc() && !tiny) return nullptr;
  if (value == std::trunc(value) && std::abs(value) < 0x1p63) return static_cast<int64_t>(value);
  return value;
}

size_t Nesting(const Json& value) {
  if (!value.is_structured()) return 0;
  size_t deepest = 0;
  for (const Json& item : ArrayAt(value, {})) deepest = std::max(deepest, Nesting(item));
  for (const auto& entry : ObjectAt(value, {})) deepest = std::max(deepest, Nesting(entry.value()));
  return deepest + 1;
}

size_t Footprint(const Json& value) {
  size_t bytes = sizeof(Json) + StringAt(value, {}).size();
  for (const Json& item : ArrayAt(value, {})) bytes += Footprint(item);
  for (const auto& entry : ObjectAt(value, {})) bytes += entry.key().size() + Footprint(entry.value());
  return bytes;
}

std::string FieldPath(std::string parent, std::string_view name) {
  constexpr size_t kLongest = 1024;
  if (parent.size() >= kLongest) return parent;
  if (!parent.empty()) parent += '.';
  return parent += name.substr(0, kLongest);
}

}  // namespace kubefed::api
