#include "federation/client/client.h"

#include "federation/client/curl_transport.h"
#include "federation/client/paths.h"

namespace kubefed::client {
namespace {

constexpr int kNotFound = 404;

api::Json BodyOf(const Response& response) {
  if (!response.Ok()) throw api::StatusError(response.Failure());
  return api::ParseJson(response.body);
}

}  // namespace

Client::Client(base::EventLoop& loop, Endpoint endpoint)
    : loop_(loop), endpoint_(std::move(endpoint)), transport_(CurlConnector(loop)(endpoint_)) {}

Response Client::Send(Request request) {
  request.timeout = std::min(request.timeout, timeout_);
  Response response = loop_.Run(transport_->Send(std::move(request)));
  // The connection may be dead without having closed.
  if (response.code == 0) transport_ = CurlConnector(loop_)(endpoint_);
  return response;
}

api::Json Client::Get(const std::string& path) { return BodyOf(Send({.target = path})); }

std::optional<api::Json> Client::Find(const std::string& path) {
  const Response response = Send({.target = path});
  if (response.code == kNotFound) return std::nullopt;
  return BodyOf(response);
}

api::Json Client::Create(const std::string& collection, const api::Json& object) {
  return BodyOf(Send({.method = "POST", .target = collection, .body = api::Serialize(object)}));
}

api::Json Client::Replace(const std::string& path, const api::Json& object) {
  return BodyOf(Send({.method = "PUT", .target = path, .body = api::Serialize(object)}));
}

api::Json Client::MergePatch(const std::string& path, const api::Json& patch) {
  return BodyOf(Send({.method = "PATCH",
                      .target = path,
                      .body = api::Serialize(patch),
                      .content_type = "application/merge-patch+json"}));
}

api::Json Client::Apply(const std::string& path, const api::Json& object, std::string_view manager) {
  return BodyOf(Send({.method = "PATCH",
                      .target = WithQuery(path, {{"fieldManager", manager}, {"force", "true"}}),
                      .body = api::Serialize(object),
                      .content_type = "application/apply-patch+yaml"}));
}

bool Client::Delete(const std::string& path, const api::Json& options) {
  const Response response = Send({.method = "DELETE", .target = path, .body = api::Serialize(options)});
  if (!response.Ok() && response.code != kNotFound) throw api::StatusError(response.Failure());
  return response.Ok();
}

}  // namespace kubefed::client
