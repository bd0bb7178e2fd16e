#include "federation/api/schema/protobuf.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <protozero/pbf_reader.hpp>

#include "federation/api/json/json_text.h"
#include "federation/api/json/status.h"
#include "federation/api/schema/kind.h"
#include "federation/api/schema/schema.h"
#include "federation/base/crypto.h"
#include "federation/base/timestamp.h"

namespace kubefed::api {
namespace {

using Reader = protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

constexpr std::string_view kMagic("k8s\0", 4);

StatusError Malformed(std::string_view problem) {
  return BadRequest(fmt::format("invalid protobuf: {}", problem));
}

// protozero only asserts this.
Reader& Expect(Reader& field, Wire wire) {
  if (field.wire_type() != wire) throw Malformed("a field has the wrong wire type");
  return field;
}
int64_t Integer(Reader& field) { return Expect(field, Wire::varint).get_int64(); }
std::string_view Bytes(Reader& field) {
  const protozero::data_view view = Expect(field, Wire::length_delimited).get_view();
  return {view.data(), view.size()};
}
Reader Open(std::string_view message) { return {message.data(), message.size()}; }

// The last field with this number, or its zero value.
template <typename Value>
Value Pick(std::string_view message, uint32_t number, Value (*read)(Reader&)) {
  Value value{};
  for (Reader reader = Open(message); reader.next(number);) value = read(reader);
  return value;
}

Json ReadTime(std::string_view message, bool micro) {
  if (message.empty()) return nullptr;
  constexpr int64_t kYear1 = -62'135'596'800;
  constexpr int64_t kYear10000 = 253'402'300'800;
  const int64_t seconds = Pick(message, 1, Integer);
  const int64_t nanos = Pick(message, 2, Integer);
  if (seconds < kYear1 || seconds >= kYear10000 || nanos < 0 || nanos > 999'999'999)
    throw Malformed("a time is out of range");
  std::string text = base::FormatTime(base::WallTime(std::chrono::seconds(seconds)));
  if (micro) text.insert(text.size() - 1, fmt::format(".{:06}", nanos / 1000));
  return Json(text);
}

// Go sends every field that is not a pointer, set or not.
bool SaysUnset(const Field& field, const Json& value) {
  if (value.is_null()) return true;
  if (field.pointer || field.required) return false;
  if (field.type->shape == Shape::kQuantity) return value == "0";
  return value == "" || value == 0 || value == false || (value.is_object() && value.get_object().empty());
}

const Schema& SchemaOf(std::string_view api_version, std::string_view name) {
  for (const KindPtr& kind : BuiltInKinds()) {
    if (kind->name == name && kind->ApiVersion() == api_version) return *kind->schema;
  }
  static const Schema kBodies[] = {
      Schema("io.k8s.apimachinery.pkg.apis.meta.v1.DeleteOptions"),
      Schema("io.k8s.api.autoscaling.v1.Scale"),
      Schema("io.k8s.api.authentication.v1.TokenRequest"),
      Schema("io.k8s.api.authentication.v1.SelfSubjectReview"),
      Schema("io.k8s.api.authorization.v1.SelfSubjectAccessReview"),
      Schema("io.k8s.api.authorization.v1.SelfSubjectRulesReview"),
      Schema("io.k8s.api.authorization.v1.SubjectAccessReview"),
  };
  for (const Schema& schema : kBodies) {
    if (schema.Name().ends_with(fmt::format(".{}", name))) return schema;
  }
  throw Failure(415, "UnsupportedMediaType", "this kind cannot be sent as protobuf; send JSON");
}

class Decoder {
 public:
  explicit Decoder(std::vector<std::string>* unknown) : unknown_(unknown) {}

  Json Message(const Type& type, std::string_view message) {
    if (++depth_ > kMaxNesting / 2) throw Malformed("it is nested too deeply");
    if (type.name.ends_with(".JSONSchemaProps")) json_schema_ = &type;
    JsonObject object;
    ReadFields(type, message, 0, object);
    --depth_;
    return object;
  }

 private:
  // `outer` is the number of the inner message that is being lifted, if any.
  void ReadFields(const Type& type, std::string_view message, uint32_t outer, JsonObject& object) {
    for (Reader reader = Open(message); reader.next();) {
      const uint32_t number = reader.tag() < 256 ? outer << 8U | reader.tag() : UINT32_MAX;
      const auto field = std::ranges::find(type.fields, number, &Field::number);
      const auto lies_inside = [&](const Field& f) {
        return f.number >> 8U == number || f.number >> 16U == number;
      };
      if (field != type.fields.end()) {
        ReadField(*field, reader, object);
      } else if (std::ranges::any_of(type.fields, lies_inside)) {
        ReadFields(type, Bytes(reader), number, object);
      } else {
        SkipUnknown(type, reader);
      }
    }
  }

  void ReadField(const Field& field, Reader& reader, JsonObject& object) {
    const Type& type = *field.type;
    if (type.shape == Shape::kArray) {
      Json& list = object[field.name];
      (list.is_array() ? list.get_array() : list.emplace_array()).push_back(Value(type.Item(), reader));
    } else if (type.shape == Shape::kObject && type.name.empty()) {
      const std::string_view entry = Bytes(reader);
      Json& slot = Ensure(object[field.name], {Pick(entry, 1, Bytes)});
      for (Reader value = Open(entry); value.next(2);) slot = Value(type.Item(), value);
    } else if (Json value = Value(type, reader); !SaysUnset(field, value)) {
      object[field.name] = std::move(value);
    }
  }

  // A newer client sends its newer fields even when they are unset, and that loses nothing.
  void SkipUnknown(const Type& type, Reader& reader) {
    const uint32_t number = reader.tag();
    bool set = true;
    if (reader.wire_type() == Wire::varint) {
      set = Integer(reader) != 0;
    } else if (reader.wire_type() == Wire::length_delimited) {
      set = !Bytes(reader).empty();
    } else {
      reader.skip();
    }
    if (set && unknown_ && unknown_->size() < kMaxReportedFields)
      unknown_->push_back(fmt::format("{}.#{}", type.name.substr(type.name.rfind('.') + 1), number));
  }

  Json Value(const Type& type, Reader& reader) {
    switch (type.shape) {
      using enum Shape;
      case kBoolean:
        return Integer(reader) != 0;
      case kInt32:
        return static_cast<int32_t>(Integer(reader));
      case kInt64:
        return Integer(reader);
      case kNumber:
        return ParseDecimal(fmt::format("{}", Expect(reader, Wire::fixed64).get_double()));
      case kString:
        return Json(Bytes(reader));
      case kBytes:
        return Json(base::EncodeBase64(Bytes(reader)));
      case kTime:
        return ReadTime(Bytes(reader), type.name.ends_with(".MicroTime"));
      case kQuantity:
        return Json(Pick(Bytes(reader), 1, Bytes));
      case kIntOrString: {
        const std::string_view message = Bytes(reader);
        if (Pick(message, 1, Integer) == 1) return Json(Pick(message, 3, Bytes));
        return static_cast<int32_t>(Pick(message, 2, Integer));
      }
      case kArray: {  // A map's value, which must be a message.
        JsonArray items;
        for (Reader item = Open(Bytes(reader)); item.next(1);) items.push_back(Value(type.Item(), item));
        return items;
      }
      case kObject:
        return Message(type, Bytes(reader));
      case kAny:
        break;
    }
    const std::string_view message = Bytes(reader);
    if (type.name.contains(".JSONSchemaPropsOr")) return SchemaOrOther(type.name, message);
    const std::string_view text = Pick(message, 1, Bytes);
    return text.empty() ? Json() : ParseJson(text);
  }

  // Unions that occur only inside a JSONSchemaProps.
  Json SchemaOrOther(std::string_view name, std::string_view message) {
    const bool or_bool = name.ends_with("Bool");
    Json value;
    for (Reader reader = Open(message); reader.next();) {
      if (reader.tag() == (or_bool ? 2U : 1U)) return Message(*json_schema_, Bytes(reader));
      if (or_bool) {
        value = Integer(reader) != 0;
        continue;
      }
      const std::string_view item = Bytes(reader);
      (value.is_array() ? value.get_array() : value.emplace_array())
          .push_back(name.ends_with("StringArray") ? Json(item) : Message(*json_schema_, item));
    }
    return value;
  }

  std::vector<std::string>* unknown_;
  const Type* json_schema_ = nullptr;
  size_t depth_ = 0;
};

}  // namespace

Json DecodeProtobuf(std::string_view body, std::vector<std::string>* unknown) {
  if (!body.starts_with(kMagic)) throw Malformed("it does not start with k8s");
  body.remove_prefix(kMagic.size());
  try {
    const std::string_view type = Pick(body, 1, Bytes);
    const std::string_view api_version = Pick(type, 1, Bytes);
    const std::string_view kind = Pick(type, 2, Bytes);
    Json object = Decoder(unknown).Message(SchemaOf(api_version, kind).Root(), Pick(body, 2, Bytes));
    Ensure(object, {"apiVersion"}) = api_version;
    Ensure(object, {"kind"}) = kind;
    return object;
  } catch (const protozero::exception& error) {
    throw Malformed(error.what());
  }
}

}  // namespace kubefed::api
