#include "kubefed/cli/values.h"

#include <algorithm>
#include <charconv>

#include <arpa/inet.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/core.h>

#include "selectors/syntax.h"

namespace kubefed::cli {
namespace {

template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

Address ParseAddress(std::string_view text) {
  const size_t colon = text.rfind(':');
  const auto port =
      colon == std::string_view::npos ? std::nullopt : ParseNumber<uint16_t>(text.substr(colon + 1));
  if (!port) throw std::runtime_error(fmt::format("\"{}\" is not HOST:PORT with a port up to 65535", text));
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  Address address{.host = std::string(host.empty() ? "0.0.0.0" : host), .port = *port};
  CheckHost(address.host);
  return address;
}

void CheckHost(const std::string& host) {
  in6_addr ignored{};
  if (!selectors::IsDnsSubdomain(boost::to_lower_copy(host)) &&
      inet_pton(AF_INET6, host.c_str(), &ignored) != 1)
    throw std::runtime_error(fmt::format("\"{}\" is neither a host name nor an IP address", host));
}

api::StringMap ParseLabels(const std::vector<std::string>& items) {
  api::StringMap labels;
  for (const std::string& item : items) {
    const size_t equals = item.find('=');
    const std::string key = boost::trim_copy(item.substr(0, equals));
    const std::string value = boost::trim_copy(item.substr(equals + 1));
    if (equals == std::string::npos || !selectors::IsLabelKey(key) || !selectors::IsLabelValue(value))
      throw std::runtime_error(fmt::format(
          "\"{}\" is not a label: write key=value, each of at most 63 letters, digits, '-', '_' and '.'",
          item));
    if (labels.emplace(key, value).first->second != value)
      throw std::runtime_error(fmt::format("label {} is given two values", key));
  }
  return labels;
}

void CheckDnsLabel(std::string_view what, std::string_view name) {
  if (!selectors::IsDnsLabel(name))
    throw std::runtime_error(fmt::format(
        "\"{}\" cannot be {}: use at most 63 lower-case letters, digits and '-', with no '-' at either end",
        name, what));
}

}  // namespace kubefed::cli
