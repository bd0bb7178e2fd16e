#include "federation/client/paths.h"

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace kubefed::client {

std::string EscapeSegment(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

std::string VersionPath(std::string_view api_version) {
  const size_t slash = api_version.find('/');
  if (slash == std::string_view::npos) return "/api/" + EscapeSegment(api_version);
  return "/apis/" + EscapeSegment(api_version.substr(0, slash)) + "/" +
         EscapeSegment(api_version.substr(slash + 1));
}

std::string PathOf(std::string_view api_version, const api::Key& key) {
  std::string path = VersionPath(api_version);
  if (!key.ns.empty()) path += "/namespaces/" + EscapeSegment(key.ns);
  path += "/" + EscapeSegment(std::string_view(key.resource).substr(0, key.resource.find('.')));
  if (!key.name.empty()) path += "/" + EscapeSegment(key.name);
  return path;
}

std::string WithQuery(std::string target,
                      std::initializer_list<std::pair<std::string_view, std::string_view>> parameters) {
  for (const auto& [name, value] : parameters) {
    if (value.empty()) continue;
    target += !target.contains('?') ? '?' : '&';
    target.append(name).append("=").append(EscapeSegment(value));
  }
  return target;
}

}  // namespace kubefed::client
