#include "federation/api/json/reflect.h"

#include <cctype>
#include <utility>

namespace kubefed::api {

std::string CamelCase(std::string_view snake_case) {
  std::string camel;
  bool capital = false;
  for (const char c : snake_case) {
    const bool after_underscore = std::exchange(capital, c == '_');
    if (c != '_') camel += after_underscore ? static_cast<char>(std::toupper(c)) : c;
  }
  return camel;
}

}  // namespace kubefed::api
