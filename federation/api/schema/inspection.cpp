#include "federation/api/schema/inspection.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include "federation/api/json/json_equal.h"
#include "federation/api/json/json_text.h"
#include "federation/api/schema/typed.h"
#include "federation/base/crypto.h"
#include "federation/base/timestamp.h"

namespace kubefed::api {
namespace {

bool IsQuantity(std::string_view text) {
  const auto take = [&text](std::string_view set, size_t most) {
    const size_t count = std::min({text.find_first_not_of(set), text.size(), most});
    text.remove_prefix(count);
    return count;
  };
  constexpr std::string_view kDigits = "0123456789";
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  take(" ", text.npos);
  if (text.empty()) return false;
  take("+-", 1);
  take(kDigits, text.npos);
  if (take(".", 1) > 0) take(kDigits, text.npos);
  if (text.size() <= 1) return text.find_first_not_of("numkMGTPE") == text.npos;
  if (text.substr(1) == "i") return take("KMGTPE", 1) > 0;
  if (take("eE", 1) == 0) return false;
  take("+-", 1);
  return take(kDigits, text.npos) > 0 && text.empty();
}

bool IsInt32(const Json& value) { return value.is_int64() && std::in_range<int32_t>(value.get_int64()); }

// What the value should have been, or nothing if it is that.
std::string_view Mismatch(const Type& type, const Json& value) {
  const auto unless = [](bool fits, std::string_view wanted) { return fits ? std::string_view() : wanted; };
  const bool text = value.is_string();
  switch (type.shape) {
    using enum Shape;
    case kAny:
      return {};
    case kBoolean:
      return unless(value.is_bool(), "of type boolean");
    case kInt32:
      return unless(IsInt32(value), "of type integer, within 32 bits");
    case kInt64:
      return unless(value.is_int64() || value.is_uint64(), "of type integer");
    case kNumber:
      return unless(value.is_number(), "of type number");
    case kString:
      return unless(text, "of type string");
    case kBytes:
      return unless(text && base::DecodeBase64(value.get_string()), "a string in base64");
    case kTime:
      return unless(text && base::ParseTime(value.get_string()), "a time in RFC 3339");
    case kQuantity:
      return unless(value.is_number() || (text && IsQuantity(value.get_string())),
                    "a quantity, such as 100m or 1Gi");
    case kIntOrString:
      return unless(text || (type.native ? IsInt32(value) : value.is_int64()), "of type integer or string");
    case kArray:
      return unless(value.is_array(), "of type array");
    case kObject:
      return unless(value.is_object(), "of type object");
  }
  return {};
}

// What Go makes of a null in a list or a map.
Json ZeroOf(const Type& type) {
  using enum Shape;
  if (type.shape == kString || type.shape == kBytes) return "";
  if (type.shape == kQuantity) return "0";
  if (type.shape == kInt32 || type.shape == kInt64) return 0;
  if (type.shape == kArray) return JsonArray();
  return type.shape == kObject ? Json(JsonObject()) : Json();
}

// An empty managedFields is kept, since it asks for a reset.
bool GoOmits(const Field& field, const Json& value) {
  const Type& type = *field.type;
  if (field.required || !type.native || !type.name.empty()) return false;
  if (value.is_array()) return value.get_array().empty() && field.name != "managedFields";
  return value.is_object() && value.get_object().empty() && type.fields.empty();
}

double AsDouble(const Json& number) {
  boost::json::error_code ignored;
  return number.to_number<double>(ignored);
}

class Inspector {
 public:
  Findings Run(const Type& type, Json& value, const Json* before) && {
    Visit(type, value, before);
    return std::move(findings_);
  }

 private:
  struct Step {
    std::string_view name;
    size_t index = kNoIndex;
  };
  static constexpr size_t kNoIndex = -1;

  [[nodiscard]] std::string Path() const {
    std::string path;
    for (const Step& step : path_)
      path = step.index == kNoIndex ? FieldPath(path, step.name) : fmt::format("{}[{}]", path, step.index);
    return path;
  }

  void Report(std::vector<Cause>& causes, std::string_view reason, std::string message) const {
    if (causes.size() < kMaxReportedFields)
      causes.push_back({std::string(reason), std::move(message), Path()});
  }

  void Visit(const Type& type, Json& value, const Json* before) {
    if (value.is_null() && type.native) value = ZeroOf(type);
    if (value.is_null() && (type.nullable || type.native)) return;
    const size_t known = findings_.invalid.size();
    if (const std::string_view wanted = Mismatch(type, value); !wanted.empty()) {
      Report(type.native ? findings_.undecodable : findings_.invalid, kTypeInvalid,
             fmt::format("Invalid value: must be {}", wanted));
    } else {
      if (type.shape == Shape::kObject) VisitObject(type, value.get_object(), before);
      if (type.shape == Shape::kArray) VisitArray(type, value.get_array());
      for (const auto& limit : type.limits) CheckLimit(type, limit.key(), limit.value(), value);
    }
    if (findings_.invalid.size() > known && before && Equal(*before, value)) findings_.invalid.resize(known);
  }

  void VisitObject(const Type& type, JsonObject& object, const Json* before) {
    for (auto* entry = object.begin(); entry != object.end();) {
      path_.push_back({entry->key()});
      const bool keep = VisitEntry(type, *entry, before ? Find(*before, {entry->key()}) : nullptr);
      path_.pop_back();
      entry = keep ? entry + 1 : object.erase(entry);
    }
    if (type.native) return;
    for (const Field& field : type.fields) {
      if (!field.required || !field.default_value.is_null() || object.contains(field.name)) continue;
      path_.push_back({field.name});
      Report(findings_.invalid, "FieldValueRequired", "Required value");
      path_.pop_back();
    }
  }

  // Whether it stays.
  bool VisitEntry(const Type& parent, boost::json::key_value_pair& entry, const Json* before) {
    const Field* field = parent.Find(entry.key());
    if (!field && !parent.element) {
      if (findings_.unknown.size() < kMaxReportedFields) findings_.unknown.push_back(Path());
      return false;
    }
    const Type& type = field ? *field->type : *parent.element;
    const bool keeps_null = type.nullable || (!field && (type.native || type.shape == Shape::kAny));
    if (entry.value().is_null() && !keeps_null) return false;
    Visit(type, entry.value(), before);
    return !field || !GoOmits(*field, entry.value());
  }

  void VisitArray(const Type& type, JsonArray& array) {
    std::unordered_set<std::string> seen;
    for (size_t i = 0; i < array.size(); ++i) {
      path_.push_back({.index = i});
      Visit(type.Item(), array[i], nullptr);
      if (!type.native && !type.atomic && !seen.insert(ItemElement(type, array[i])).second)
        Report(findings_.invalid, "FieldValueDuplicate", "Duplicate value");
      path_.pop_back();
    }
  }

  void CheckLimit(const Type& type, std::string_view keyword, const Json& limit, const Json& value) {
    if (keyword == "enum") {
      const JsonArray& allowed = ArrayAt(limit, {});
      if (allowed.empty() || findings_.invalid.size() >= kMaxReportedFields) return;
      if (std::ranges::find(allowed, value) == allowed.end()) {
        Report(findings_.invalid, "FieldValueNotSupported",
               fmt::format("Unsupported value: supported values: {:.1000}", Serialize(limit)));
      }
    } else if (limit.is_number()) {
      if (value.is_number()) CheckBound(type, keyword, AsDouble(limit), AsDouble(value));
      CheckSize(keyword, AsDouble(limit), value);
    }
  }

  void CheckBound(const Type& type, std::string_view keyword, double limit, double value) {
    std::string_view wanted;
    if (keyword == "maximum" || keyword == "minimum") {
      const bool upper = keyword == "maximum";
      const Json* flag = type.limits.if_contains(upper ? "exclusiveMaximum" : "exclusiveMinimum");
      const double excess = upper ? value - limit : limit - value;
      if (flag && BoolAt(*flag, {})) {
        if (excess >= 0) wanted = upper ? "less than" : "greater than";
      } else if (excess > 0) {
        wanted = upper ? "less than or equal to" : "greater than or equal to";
      }
    } else if (keyword == "multipleOf" && std::abs(std::remainder(value / limit, 1)) > 1e-9) {
      wanted = "a multiple of";
    }
    if (!wanted.empty())
      Report(findings_.invalid, "FieldValueInvalid",
             fmt::format("Invalid value: should be {} {}", wanted, limit));
  }

  void CheckSize(std::string_view keyword, double limit, const Json& value) {
    double size = 0;
    std::string_view unit;
    if (keyword.ends_with("Length") && value.is_string()) {
      const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80; };
      size = static_cast<double>(std::ranges::count_if(value.get_string(), starts_character));
      unit = "characters";
    } else if (keyword.ends_with("Items") && value.is_array()) {
      size = static_cast<double>(value.get_array().size());
      unit = "items";
    } else if (keyword.ends_with("Properties") && value.is_object()) {
      size = static_cast<double>(value.get_object().size());
      unit = "properties";
    } else {
      return;
    }
    if (keyword.starts_with("min") && size < limit) {
      Report(findings_.invalid, "FieldValueInvalid",
             fmt::format("Invalid value: should have at least {} {}", limit, unit));
    } else if (keyword.starts_with("max") && size > limit) {
      Report(findings_.invalid, value.is_string() ? "FieldValueTooLong" : "FieldValueTooMany",
             fmt::format("{}: must have at most {} {}", value.is_string() ? "Too long" : "Too many", limit,
                         unit));
    }
  }

  Findings findings_;
  std::vector<Step> path_;
};

}  // namespace

Findings Inspect(const Type& type, Json& value, const Json* before) {
  return Inspector().Run(type, value, before);
}

}  // namespace kubefed::api
