#include "federation/server/api.h"

#include <fmt/core.h>

#include "federation/base/log.h"
#include "federation/base/slots.h"
#include "federation/registry/rules/resources.h"
#include "federation/registry/rules/scale.h"
#include "federation/registry/writer.h"
#include "federation/server/authenticator.h"
#include "federation/server/bodies.h"
#include "federation/server/cancel_scope.h"
#include "federation/server/discovery/documents.h"
#include "federation/server/listing.h"
#include "federation/server/request_metrics.h"
#include "federation/server/watch.h"

namespace kubefed::server {
namespace {

using registry::IsOneOf;

// Longer than any valid name. Unbounded, a few refused requests would push all else out of the audit log.
constexpr size_t kMaxAuditFieldBytes = 512;

struct Computed {
  std::string method;
  ComputedResource resource;
};

// One request, with what has been worked out about it so far.
struct Call {
  Request request;
  Route route;
  auth::User user;
  api::KindPtr kind;
  api::Key key;
  bool dry_run = false;
  bool forwarded = false;
};

bool IsRead(const Route& route) { return IsOneOf(route.verb, {"get", "list", "watch"}); }

bool IsTokenRequest(const Call& call) {
  return call.key.resource == "serviceaccounts" && call.route.subresource == "token";
}

api::StatusError NoPods(std::string_view lacking) {
  return api::BadRequest(fmt::format(
      "the hub runs no pods, so it has no {}: ask the member cluster, with kubectl --context MEMBER",
      lacking));
}

// Throws unless the kind has this verb at this path.
void CheckServed(const Call& call) {
  const Route& route = call.route;
  const api::Kind& kind = *call.kind;
  if (kind.namespaced ? route.ns.empty() && !route.name.empty() : !route.ns.empty()) throw NoSuchPath();
  if (IsOneOf(call.key.resource, {"nodes", "pods", "services"}) &&
      IsOneOf(route.subresource, {"attach", "exec", "log", "portforward", "proxy"}))
    throw NoPods(route.subresource);
  // Given a workload or a selector, these look for its pods first, and would wait for one until they time
  // out.
  if (call.key.resource == "pods" && route.name.empty() &&
      IsOneOf(call.request.kubectl_command,
              {"kubectl attach", "kubectl exec", "kubectl logs", "kubectl port-forward"}))
    throw NoPods(call.request.kubectl_command);
  bool served = false;
  if (route.name.empty()) {
    served = IsRead(route) ||
             (kind.namespaced != route.ns.empty() && IsOneOf(route.verb, {"create", "deletecollection"}));
    if (route.verb == "deletecollection" && call.key.resource == api::kNamespaces) served = false;
  } else if (route.subresource.empty()) {
    served = route.verb != "create";
  } else if ((route.subresource == "status" && kind.has_status) ||
             (route.subresource == "scale" && kind.scale)) {
    served = IsOneOf(route.verb, {"get", "update", "patch"});
  } else if (IsTokenRequest(call)) {
    served = route.verb == "create";
  } else {
    throw NoSuchPath();
  }
  if (!served) throw MethodNotAllowed("the server does not allow this method on the requested resource");
}

std::string AuditLine(const Call& call, const auth::User& caller, int code, base::WallTime now) {
  api::JsonObject line = {{"time", base::FormatTime(now)}, {"code", code}};
  const auto add = [&line](std::string_view field, std::string_view text) {
    if (!text.empty()) line[field] = text.substr(0, kMaxAuditFieldBytes);
  };
  add("user", caller.name);
  if (call.request.impersonate) add("as", call.request.impersonate->name);
  add("verb", call.route.verb);
  add("resource", call.route.Resource());
  add("subresource", call.route.subresource);
  add("namespace", call.route.ns);
  add("name", call.key.name.empty() ? call.route.name : call.key.name);
  add("scope", call.route.scope);
  if (call.dry_run) line["dryRun"] = true;
  return api::Serialize(std::move(line));
}

api::Json Deleted(const api::Object& object) {
  const api::JsonObject details = {{"name", object.key.name},
                                   {"group", registry::GroupOf(object.key.resource)},
                                   {"kind", registry::PluralOf(object.key.resource)},
                                   {"uid", object.uid}};
  return api::JsonObject{{"apiVersion", "v1"},
                         {"kind", "Status"},
                         {"metadata", api::JsonObject()},
                         {"status", "Success"},
                         {"details", details}};
}

}  // namespace

class Api::Handler {
 public:
  Handler(registry::Registry& registry, base::Clock& clock, ApiOptions options)
      : registry_(registry),
        clock_(clock),
        options_(std::move(options)),
        authenticator_(registry, clock, options_.token_signing_key) {}

  base::Task<Response> Handle(Request request) {
    Call call = {.request = std::move(request)};
    const base::Instant start = clock_.Now();
    std::optional<auth::User> caller;
    Response response;
    try {
      call.route = ParseRoute(call.request.method, call.request.target);
      if (options_.replication &&
          !IsOneOf(call.route.path, {"/healthz", "/livez", "/version", kMetricsPath})) {
        caller = call.request.user;
        co_await options_.replication->CatchUp();
      }
      // Now, since a request may delete the account that makes it.
      caller = authenticator_.Authenticate(call.request);
      response = co_await Dispatch(call);
    } catch (const api::StatusError& error) {
      response = FailureResponse(error.status);
    } catch (const std::exception& error) {
      base::LogError("{} {} failed: {}", call.request.method, call.route.path, error.what());
      response = FailureResponse({.reason = "InternalError", .message = "the hub failed; its log says why"});
    }
    requests_.Count(call.route.verb, call.key.resource, response.code, clock_.Now() - start);
    if (options_.audit && caller && !call.forwarded && !call.route.plural.empty() && !IsRead(call.route) &&
        !Authenticator::IsSelfReview(call.route))
      options_.audit(AuditLine(call, *caller, response.code, clock_.Today()));
    co_return response;
  }

  void Drain() {
    draining_ = true;
    shutdown_.Notify();
  }

 private:
  friend class Api;

  base::Task<Response> Dispatch(Call& call) {
    const Route& route = call.route;
    if (route.verb == "get" && IsOneOf(route.path, {"/healthz", "/livez", "/readyz"}))
      co_return Health(route);
    if (route.verb == "get" && route.path == "/version") co_return JsonResponse(VersionInfo());
    call.user = authenticator_.Actor(call.request);
    if (call.request.body.size() > kMaxBodyBytes) throw BodyTooLarge();
    if (options_.replication && IsForLeader(route)) {
      // The leader's audit log has the line.
      call.forwarded = true;
      std::optional<Response> answer = co_await options_.replication->AskLeader(call.request, call.user);
      if (answer) co_return std::move(*answer);
      call.forwarded = false;
    }
    if (options_.refresh_kinds && SeeksKinds(route)) co_await cancel_scope_.Hold(options_.refresh_kinds());
    if (options_.fetch_openapi && WantsDescriptions(call.request, route))
      co_return co_await cancel_scope_.Hold(
          ServeDescribed(registry_.Kinds().All(), route, options_.fetch_openapi));
    if (route.plural.empty() || computed_.contains(route.path))
      co_return co_await cancel_scope_.Hold(ServePath(call));
    if (Authenticator::IsSelfReview(route))
      co_return JsonResponse(authenticator_.Review(route, call.user, Body(call)), 201);
    co_return co_await ServeKind(call);
  }

  // What the federation's own group does not store, the leader computes.
  [[nodiscard]] static bool IsForLeader(const Route& route) {
    return route.group == registry::GroupOf(api::kClusters) && !route.plural.empty() &&
           route.Resource() != api::kClusters;
  }

  base::Task<Response> ServeKind(Call& call) {
    const Route& route = call.route;
    call.kind = registry_.FindKind(route.ApiVersion(), route.Resource());
    if (!call.kind) throw NoSuchPath();
    call.key = {.resource = registry::StoredResource(*call.kind), .ns = route.ns, .name = route.name};
    if (IsOneOf(route.verb, {"list", "watch"})) {
      CheckServed(call);
      co_return ListOrWatch(call);
    }
    registry_.Rights().Require(call.user, route.ToAction());
    CheckServed(call);
    if (IsTokenRequest(call)) co_return JsonResponse(authenticator_.IssueToken(call.key, Body(call)), 201);
    const View view(call.kind, route, call.request.accept, clock_);
    if (route.verb == "get") co_return Get(call, view);

    if (writes_.InUse() >= options_.max_requests_in_flight) throw TooManyRequests();
    const base::Slots::Slot in_flight = writes_.Take();
    if (route.verb == "delete") co_return co_await Delete(call, view);
    if (route.verb == "deletecollection") co_return co_await DeleteCollection(call, view);
    co_return co_await Put(call, view);
  }

  [[nodiscard]] bool SeeksKinds(const Route& route) const {
    if (route.plural.empty()) return IsOneOf(route.path, {"/apis", "/openapi/v3"});
    return !registry_.FindKind(route.ApiVersion(), route.Resource()) && !computed_.contains(route.path) &&
           !Authenticator::IsSelfReview(route);
  }

  [[nodiscard]] Response Health(const Route& route) const {
    const bool failing = draining_ && route.path == "/readyz";
    return {
        .code = failing ? 503 : 200, .content_type = "text/plain", .body = failing ? "shutting down" : "ok"};
  }

  static api::Json Body(const Call& call) {
    api::StructureOptions notes;
    return ReadBody(call.request, notes);
  }

  base::Task<Response> ServePath(Call& call) {
    const auto computed = computed_.find(call.route.path);
    const std::string_view method =
        computed == computed_.end() ? std::string_view("GET") : computed->second.method;
    const bool heads = call.request.method == "HEAD" && method == "GET";
    if (call.request.method != method && !heads)
      throw MethodNotAllowed(fmt::format("this path takes only {}", method));
    if (call.route.path == kMetricsPath) co_return co_await Metrics(call);
    if (computed == computed_.end())
      co_return ServeDocument(registry_.Kinds().All(), call.request, call.route);

    call.dry_run = true;
    call.key.resource = call.route.Resource();
    const auto may_get = [&](const api::Key& key) {
      auth::Action action = registry::ActionOn("get", key);
      if (key.resource == api::kNamespaces) action.ns = key.name;
      return registry_.Rights().Allows(call.user, action);
    };
    const registry::ComputedRequest caller = {.query = call.route.query,
                                              .body = method == "POST" ? Body(call) : api::Json(),
                                              .user = call.user,
                                              .scope = call.route.scope,
                                              .may_get = may_get};
    co_return JsonResponse(co_await computed->second.resource(caller));
  }

  base::Task<Response> Metrics(const Call& call) {
    if (!registry_.Rights().Allows(call.user, {.verb = "get", .path = kMetricsPath}))
      throw api::Forbidden(fmt::format(R"(User "{}" cannot get path "{}")", call.user.name, kMetricsPath));
    base::Exposition page;
    requests_.WriteTo(page);
    for (const MetricsSource& source : metrics_sources_) co_await source(page);
    co_return Response{.content_type = std::string(base::Exposition::kContentType), .body = page.Text()};
  }

  Response ListOrWatch(Call& call) {
    Filter filter(call.route, *call.kind, call.user);
    // A list of one name is allowed by a rule for that name.
    call.route.name = filter.First().name;
    registry_.Rights().Require(call.user, call.route.ToAction());
    if (std::string why = options_.withhold ? options_.withhold(call.key.resource) : ""; !why.empty())
      throw api::Failure(503, "ServiceUnavailable", std::move(why));
    View view(call.kind, call.route, call.request.accept, clock_);
    if (call.route.verb == "list") {
      Page page = ListPage(registry_, filter, call.route);
      return view.List(std::move(page.objects), page.metadata);
    }
    const auto may_go_on = [this, request = call.request, route = call.route] {
      try {
        return !draining_ && registry_.FindKind(route.ApiVersion(), route.Resource()) &&
               registry_.Rights().Allows(authenticator_.Actor(request), route.ToAction());
      } catch (const api::StatusError&) {
        return false;
      }
    };
    return {.stream = std::make_unique<Watch>(registry_, clock_, call.route, std::move(filter),
                                              std::move(view), may_go_on, shutdown_)};
  }

  [[nodiscard]] Response Show(const Call& call, const View& view, const api::Object& object) const {
    if (call.route.subresource == "scale") {
      const api::KindPtr stored = registry_.FindKind(object.api_version, object.key.resource);
      return JsonResponse(registry::ScaleOf(stored && stored->scale ? *stored : *call.kind, object.Parse()));
    }
    return {.body = view.Object(object)};
  }

  [[nodiscard]] Response Get(const Call& call, const View& view) const {
    const api::ObjectPtr object = registry_.Find(call.key);
    if (!object) throw registry::NotFound({call.kind->Resource(), call.key.ns, call.key.name});
    return Show(call, view, *object);
  }

  base::Task<Response> Put(Call& call, const View& view) {
    registry::Write write = ReadWrite(call.request, call.route);
    write.kind = call.kind;
    write.key = call.key;
    write.user = call.user;
    call.dry_run = write.dry_run;
    if (call.key.name.empty()) call.key.name = api::StringAt(write.body, {"metadata", "name"});
    const registry::WriteResult outcome = co_await registry_.Writes().Put(std::move(write));
    call.key.name = outcome.object->key.name;
    Response response = Show(call, view, *outcome.object);
    if (outcome.created) response.code = 201;
    for (const std::string& warning : outcome.warnings) AddWarning(response, warning);
    co_return response;
  }

  base::Task<Response> Delete(Call& call, const View& view) {
    registry::Deletion deletion = ReadDeletion(call.request, call.route);
    deletion.key = call.key;
    call.dry_run = deletion.dry_run;
    const registry::WriteResult outcome = co_await registry_.Writes().Delete(std::move(deletion));
    co_return outcome.removed ? JsonResponse(Deleted(*outcome.object)) : Show(call, view, *outcome.object);
  }

  base::Task<Response> DeleteCollection(Call& call, const View& view) {
    registry::Deletion options = ReadDeletion(call.request, call.route);
    if (!options.uid.empty()) throw api::BadRequest("a collection has no UID to be a precondition");
    call.dry_run = options.dry_run;
    Page page = ListPage(registry_, Filter(call.route, *call.kind, call.user), call.route);
    std::erase_if(page.objects,
                  [](const api::ObjectPtr& object) { return registry::IsPermanent(object->key); });
    co_await registry_.Writes().DeleteAll(page.objects, std::move(options));
    co_return view.List(std::move(page.objects), page.metadata);
  }

  registry::Registry& registry_;
  base::Clock& clock_;
  ApiOptions options_;
  Authenticator authenticator_;
  std::map<std::string, Computed> computed_;
  std::vector<MetricsSource> metrics_sources_;
  RequestMetrics requests_;
  // Reads are answered at once, so only writes are ever in flight.
  base::Slots writes_;
  CancelScope cancel_scope_{clock_};
  bool draining_ = false;
  registry::Subscribers<> shutdown_;
};

Api::Api(registry::Registry& registry, base::Clock& clock, ApiOptions options)
    : handler_(std::make_unique<Handler>(registry, clock, std::move(options))) {}
Api::~Api() = default;

void Api::AddComputed(std::string method, std::string path, ComputedResource resource) {
  handler_->computed_[std::move(path)] = {std::move(method), std::move(resource)};
}

void Api::AddMetrics(MetricsSource source) { handler_->metrics_sources_.push_back(std::move(source)); }

void Api::DropComputed() {
  handler_->cancel_scope_.Cut();
  handler_->computed_.clear();
  handler_->metrics_sources_.clear();
}

base::Task<> Api::RequireCaller(const Request& request) {
  if (handler_->options_.replication && !request.bearer_token.empty())
    co_await handler_->options_.replication->CatchUp();
  if (!Authenticate(request)) throw Unauthorized();
}

std::optional<auth::User> Api::Authenticate(const Request& request) const {
  return handler_->authenticator_.Authenticate(request);
}

base::Task<Response> Api::Handle(Request request) { return handler_->Handle(std::move(request)); }

void Api::Drain() { handler_->Drain(); }

}  // namespace kubefed::server
