#include "federation/client/curl_options.h"

#include <algorithm>

#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>

namespace kubefed::client {
namespace {

constexpr long kConnectSeconds = 30;
// The least that libcurl takes, and all that one TLS record holds.
constexpr size_t kUploadBufferBytes = size_t{16} << 10U;

void SetBlob(CURL* easy, CURLoption option, const std::string& bytes) {
  if (bytes.empty()) return;
  curl_blob blob{const_cast<char*>(bytes.data()), bytes.size(), CURL_BLOB_NOCOPY};
  curl_easy_setopt(easy, option, &blob);
}

void Append(CurlList& list, const std::string& line) {
  list.reset(curl_slist_append(list.release(), line.c_str()));
}

bool HasControlCharacter(const std::string& text) {
  return std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; });
}

}  // namespace

CurlOptions::CurlOptions(Endpoint endpoint) : endpoint_(std::move(endpoint)) {
  const auto parsed = boost::urls::parse_absolute_uri(endpoint_.server);
  if (!parsed || parsed->encoded_host().empty()) {
    problem_ = "the server's address is not a URL";
    return;
  }
  boost::urls::url url = *parsed;
  const bool secure = url.scheme_id() == boost::urls::scheme::https;
  if (!endpoint_.token.empty()) endpoint_.headers.push_back("Authorization: Bearer " + endpoint_.token);
  if (!secure) endpoint_.headers.clear();
  if (std::ranges::any_of(endpoint_.headers, HasControlCharacter))
    problem_ = "the credential holds a control character";
  // libcurl verifies the name in the URL, so the real address goes beside it.
  if (secure && !endpoint_.tls_server_name.empty()) {
    Append(connect_to_, "::" + std::string(url.encoded_host()) + ":");
    url.set_host_address(endpoint_.tls_server_name);
  }
  base_url_ = url.remove_userinfo().remove_query().buffer();
  while (base_url_.ends_with('/')) base_url_.pop_back();

  // For kubectl, a SOCKS proxy resolves names. For libcurl, that takes an "h".
  constexpr std::string_view kSocks = "socks5://";
  if (endpoint_.proxy_url.starts_with(kSocks)) endpoint_.proxy_url.replace(0, kSocks.size(), "socks5h://");
}

CurlList CurlOptions::Apply(CURL* easy, const Request& request) const {
  curl_easy_setopt(easy, CURLOPT_URL, (base_url_ + request.target).c_str());
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "https,http");
  curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(easy, CURLOPT_CONNECT_TO, connect_to_.get());
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  // Each request has its own, so keep it small. But libcurl stalls on a header that does not fit into it.
  size_t buffer_bytes = kUploadBufferBytes + request.target.size();
  for (const std::string& line : endpoint_.headers) buffer_bytes += line.size();
  curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, static_cast<long>(buffer_bytes));
  // Otherwise cancelling a request blocks the loop until its DNS lookup ends.
  curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
  // Setting both, even to nothing, shuts out the environment's.
  curl_easy_setopt(easy, CURLOPT_PROXY, endpoint_.proxy_url.c_str());
  curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
  curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  ApplyTls(easy);

  CurlList headers(nullptr, curl_slist_free_all);
  Append(headers, "User-Agent: kubefed");
  Append(headers, "Accept: " + request.accept);
  for (const std::string& line : endpoint_.headers) Append(headers, line);
  if (request.method != "GET") {
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.data());
    Append(headers, "Content-Type: " + request.content_type);
    Append(headers, "Expect:");
  }
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers.get());
  return headers;
}

void CurlOptions::ApplyTls(CURL* easy) const {
  curl_easy_setopt(easy, CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  // The system's directory would be trusted beside the endpoint's own roots.
  curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  if (!endpoint_.authority.empty()) curl_easy_setopt(easy, CURLOPT_CAINFO, nullptr);
  SetBlob(easy, CURLOPT_CAINFO_BLOB, endpoint_.authority);
  SetBlob(easy, CURLOPT_SSLCERT_BLOB, endpoint_.certificate);
  SetBlob(easy, CURLOPT_SSLKEY_BLOB, endpoint_.key);
  // As in kubectl, an HTTPS proxy may be signed by the cluster's authority.
  if (endpoint_.proxy_url.starts_with("https://"))
    SetBlob(easy, CURLOPT_PROXY_CAINFO_BLOB, endpoint_.authority);
  // Otherwise OpenSSL asks the terminal for the password of an encrypted key.
  curl_easy_setopt(easy, CURLOPT_KEYPASSWD, "");
  if (endpoint_.insecure_skip_tls_verify) {
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
  }
}

}  // namespace kubefed::client
