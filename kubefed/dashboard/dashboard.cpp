#include "kubefed/dashboard/dashboard.h"

#include <cstdio>

#include <fmt/core.h>

#include "federation/api/grid.h"
#include "federation/base/crypto.h"
#include "federation/client/paths.h"
#include "federation/server/http/route.h"
#include "kubefed/cli/session.h"
#include "kubefed/dashboard/loopback_server.h"
#include "kubefed/membership/members.h"

namespace kubefed::cli {
namespace {

using Table = std::map<std::string_view, std::string_view>;

const Table& Files() {
  static const Table kFiles = {
#include <dashboard_files.inc>
  };
  return kFiles;
}

server::Response FileAt(const std::string& path) {
  static const Table kTypes = {
      {"html", "text/html"}, {"css", "text/css"}, {"js", "text/javascript"}, {"svg", "image/svg+xml"}};
  const auto file = Files().find(path.empty() ? "/index.html" : path);
  if (file == Files().end()) throw server::NoSuchPath();
  const std::string_view type = kTypes.at(file->first.substr(file->first.rfind('.') + 1));
  return {.content_type = fmt::format("{}; charset=utf-8", type), .body = std::string(file->second)};
}

// All that the page can ask of the hub. No reply holds an object's content.
std::string HubTarget(const server::Route& route) {
  static const Table kComputed = {{"/data/grid", api::kGridPath},
                                  {"/data/placement", api::kPlacementPath},
                                  {"/data/deliveries", api::kDeliveriesPath}};
  if (route.path == "/data/events") {
    // Where Kubernetes keeps the events of cluster-scoped objects.
    const std::string_view ns = route.Text("namespace").empty() ? "default" : route.Text("namespace");
    return client::WithQuery(
        client::PathOf("v1", {.resource = "events", .ns = std::string(ns)}),
        {{"fieldSelector", fmt::format("involvedObject.uid={}", route.Text("uid"))}, {"limit", "200"}});
  }
  const auto computed = kComputed.find(route.path);
  if (computed == kComputed.end()) throw server::NoSuchPath();
  std::string target(computed->second);
  for (const auto& [name, value] : route.query)
    target = client::WithQuery(std::move(target), {{client::EscapeSegment(name), value}});
  return target;
}

// Serves the page to anyone on this machine, and its data only to who has the key. The key travels in a
// header that our script sets: a cookie would also go to every other port of 127.0.0.1.
class Dashboard {
 public:
  Dashboard(client::Transport& hub, std::string context) : hub_(hub), context_(std::move(context)) {}

  [[nodiscard]] const std::string& Key() const { return key_; }

  base::Task<server::Response> Handle(BrowserRequest request) {
    server::Response response;
    try {
      response = co_await Answer(request);
    } catch (const api::StatusError& error) {
      response = server::FailureResponse(error.status);
    }
    response.headers = {
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
         "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
        {"Cross-Origin-Opener-Policy", "same-origin"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},
        {"Cache-Control", "no-store"}};
    co_return response;
  }

 private:
  base::Task<server::Response> Answer(const BrowserRequest& request) {
    // Another site's name may be made to resolve here. The port is free, for a tunnel's sake.
    const std::string host = request.host.substr(0, request.host.rfind(':'));
    if (host != "127.0.0.1" && host != "localhost")
      throw api::Forbidden("the dashboard answers only at 127.0.0.1 and localhost");
    if (request.method != "GET") throw server::MethodNotAllowed("the dashboard only reads");
    const server::Route route = server::ParseRoute(request.method, request.target);
    if (!route.path.starts_with("/data/")) co_return FileAt(route.path);

    if (!request.fetch_site.empty() && request.fetch_site != "same-origin")
      throw api::Forbidden("the dashboard is closed to other sites");
    // Digests, so that the time taken says nothing of the key.
    if (base::Sha256(request.authorization) != base::Sha256("Bearer " + key_))
      throw api::Failure(401, "Unauthorized",
                         "Open the whole address that kubefed dashboard printed: it holds this run's key.");
    if (route.path == "/data/context") co_return server::JsonResponse(api::Json(context_));
    client::Request question{.target = HubTarget(route)};
    client::Response reply = co_await hub_.Send(std::move(question));
    if (reply.code == 0 || reply.code == 401)
      throw api::Failure(502, "BadGateway", "The hub does not answer us: " + reply.Failure().message);
    co_return server::Response{.code = reply.code, .body = std::move(reply.body)};
  }

  client::Transport& hub_;
  std::string context_;
  std::string key_ = base::EncodeBase64Url(base::RandomBytes(24));
};

void ServeDashboard(Session& session, int port) {
  if (port < 0 || port > UINT16_MAX) throw std::runtime_error("--port must be from 1 to 65535");
  // A wrong context is better reported here than in the browser.
  RequireHub(session.Hub());
  Dashboard dashboard(session.Hub().Connection(), session.HubContext());
  base::Task<> interrupted = session.loop.Interrupted();
  const LoopbackServer server(session.loop, static_cast<uint16_t>(port),
                              std::bind_front(&Dashboard::Handle, &dashboard));
  // We start no browser: every local user could read the key in its arguments.
  session.progress.Note("Open this address. Whoever has it sees what you see, until you press Ctrl-C.");
  const std::string filter =
      session.options.ns.empty() ? "" : "&namespace=" + client::EscapeSegment(session.options.ns);
  fmt::print("http://127.0.0.1:{}/#key={}{}\n", server.Port(), dashboard.Key(), filter);
  if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
  session.loop.Run(std::move(interrupted));
}

}  // namespace

Command DashboardCommand() {
  auto port = std::make_shared<int>();
  return {.name = "dashboard",
          .summary = "Serve a live, read-only page about the fleet",
          .details =
              "It listens on 127.0.0.1, shows what your own context may read, and prints an address with a "
              "key for this run.",
          .examples = {"kubefed dashboard", "kubefed dashboard --port 8001 -n shop"},
          .options = {{"--port", port.get(), "The port, in place of any free one"}},
          .run = [port](Session& session) { ServeDashboard(session, *port); }};
}

}  // namespace kubefed::cli
