#pragma once

#include <memory>
#include <string>

#include <curl/curl.h>

#include "federation/client/transport.h"

namespace kubefed::client {

using CurlList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

// An Endpoint in libcurl's terms.
class CurlOptions {
 public:
  explicit CurlOptions(Endpoint endpoint);

  // Why no request can be sent. Empty if they can.
  [[nodiscard]] const std::string& Problem() const { return problem_; }
  // This object, the request and the returned headers must outlive the transfer.
  [[nodiscard]] CurlList Apply(CURL* easy, const Request& request) const;

 private:
  void ApplyTls(CURL* easy) const;

  Endpoint endpoint_;
  std::string problem_;
  std::string base_url_;
  CurlList connect_to_{nullptr, curl_slist_free_all};
};

}  // namespace kubefed::client
