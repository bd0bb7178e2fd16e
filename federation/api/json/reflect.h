#pragma once

#include <type_traits>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>

#include "federation/api/json/json.h"

// Converts our own structs (BOOST_DESCRIBE_STRUCT) and enums (BOOST_DEFINE_ENUM_CLASS) to and from JSON.
// Member `last_seen` is "lastSeen", and `namespace_` is "namespace". Enumerator `kNotReady` is "NotReady".
// Empty strings, containers and optionals are left out; what is missing or mistyped keeps its default.
namespace kubefed::api {

[[nodiscard]] std::string CamelCase(std::string_view snake_case);

template <typename Enum>
[[nodiscard]] std::string_view EnumName(Enum value) {
  std::string_view name;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>([&](auto entry) {
    if (entry.value == value) name = entry.name + 1;
  });
  return name;
}

namespace detail {
template <typename T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public>;
template <typename T>
concept Optional = boost::mp11::mp_similar<T, std::optional<int>>::value;
template <typename T>
concept Vector = boost::mp11::mp_similar<T, std::vector<int>>::value;
template <typename T>
concept Map = requires { typename T::mapped_type; };

template <typename T>
bool IsEmpty(const T& value) {
  if constexpr (Optional<T>) {
    return !value;
  } else if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else {
    return false;
  }
}
}  // namespace detail

template <typename T>
[[nodiscard]] Json ToJson(const T& value) {
  Json json;
  if constexpr (std::is_enum_v<T>) {
    json = EnumName(value);
  } else if constexpr (boost::describe::has_describe_members<T>::value) {
    JsonObject& object = json.emplace_object();
    boost::mp11::mp_for_each<detail::Members<T>>([&](auto member) {
      if (!detail::IsEmpty(value.*member.pointer))
        object[CamelCase(member.name)] = ToJson(value.*member.pointer);
    });
  } else if constexpr (detail::Optional<T>) {
    if (value) json = ToJson(*value);
  } else if constexpr (detail::Vector<T>) {
    JsonArray& array = json.emplace_array();
    for (const auto& item : value) array.push_back(ToJson(item));
  } else if constexpr (detail::Map<T>) {
    JsonObject& object = json.emplace_object();
    for (const auto& [key, item] : value) object[key] = ToJson(item);
  } else {
    json = value;
  }
  return json;
}

template <typename T>
[[nodiscard]] T FromJson(const Json& json) {
  T value{};
  if constexpr (std::is_enum_v<T>) {
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>([&](auto entry) {
      if (StringAt(json, {}) == entry.name + 1) value = entry.value;
    });
  } else if constexpr (boost::describe::has_describe_members<T>::value) {
    boost::mp11::mp_for_each<detail::Members<T>>([&](auto member) {
      using Field = std::remove_reference_t<decltype(value.*member.pointer)>;
      if (const Json* field = Find(json, {CamelCase(member.name)}))
        value.*member.pointer = FromJson<Field>(*field);
    });
  } else if constexpr (detail::Optional<T>) {
    if (!json.is_null()) value = FromJson<typename T::value_type>(json);
  } else if constexpr (detail::Vector<T>) {
    for (const Json& item : ArrayAt(json, {})) value.push_back(FromJson<typename T::value_type>(item));
  } else if constexpr (detail::Map<T>) {
    for (const auto& item : ObjectAt(json, {}))
      value.emplace(item.key(), FromJson<typename T::mapped_type>(item.value()));
  } else if constexpr (std::is_same_v<T, bool>) {
    value = BoolAt(json, {});
  } else if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(IntAt(json, {}).value_or(0));
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = StringAt(json, {});
  } else {
    value = json;
  }
  return value;
}

}  // namespace kubefed::api
