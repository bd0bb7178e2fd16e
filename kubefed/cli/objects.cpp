#include "kubefed/cli/objects.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "federation/client/paths.h"

namespace kubefed::cli {
namespace {

api::Key KeyOf(const api::Json& object) {
  return {.resource = boost::to_lower_copy(std::string(api::StringAt(object, {"kind"}))) + "s",
          .ns = std::string(api::StringAt(object, {"metadata", "namespace"})),
          .name = NameOf(object)};
}

}  // namespace

api::Json NewObject(std::string_view api_version, std::string_view kind, std::string_view ns,
                    std::string_view name) {
  api::Json object;
  api::Ensure(object, {"apiVersion"}) = api_version;
  api::Ensure(object, {"kind"}) = kind;
  api::Ensure(object, {"metadata", "name"}) = name;
  if (!ns.empty()) api::Ensure(object, {"metadata", "namespace"}) = ns;
  return object;
}

api::Json NewBinding(std::string_view ns, std::string_view name, std::string_view role_kind,
                     std::string_view role, const api::Json& subject) {
  api::Json binding = NewObject(kRbacVersion, ns.empty() ? "ClusterRoleBinding" : "RoleBinding", ns, name);
  api::Ensure(binding, {"roleRef"}) =
      api::JsonObject{{"apiGroup", kRbacGroup}, {"kind", role_kind}, {"name", role}};
  api::Ensure(binding, {"subjects"}).emplace_array().push_back(subject);
  return binding;
}

std::string NameOf(const api::Json& object) {
  return std::string(api::StringAt(object, {"metadata", "name"}));
}

std::string TitleOf(const api::Json& object) {
  const api::Key key = KeyOf(object);
  return fmt::format("{} {}{}{}", api::StringAt(object, {"kind"}), key.ns, key.ns.empty() ? "" : "/",
                     key.name);
}

std::string PathOf(const api::Json& object) {
  return client::PathOf(api::StringAt(object, {"apiVersion"}), KeyOf(object));
}

std::string CollectionOf(const api::Json& object) {
  api::Key key = KeyOf(object);
  key.name.clear();
  return client::PathOf(api::StringAt(object, {"apiVersion"}), key);
}

std::vector<api::Json> ListLike(client::Client& client, const api::Json& like, std::string_view selector) {
  const api::Json list = client.Get(client::WithQuery(CollectionOf(like), {{"labelSelector", selector}}));
  std::vector<api::Json> items;
  for (api::Json item : api::ArrayAt(list, {"items"})) {
    for (const std::string_view key : {"apiVersion", "kind"}) api::Ensure(item, {key}) = like.at(key);
    items.push_back(std::move(item));
  }
  return items;
}

void Put(client::Client& client, api::Json object) {
  if (const auto present = client.Find(PathOf(object))) {
    api::Ensure(object, {"metadata", "resourceVersion"}) =
        api::StringAt(*present, {"metadata", "resourceVersion"});
    client.Replace(PathOf(object), object);
  } else {
    client.Create(CollectionOf(object), object);
  }
}

void DeleteExactly(client::Client& client, const api::Json& object) {
  if (api::Find(object, {"metadata", "deletionTimestamp"})) return;
  api::Json options;
  api::Ensure(options, {"propagationPolicy"}) = "Background";
  api::Ensure(options, {"preconditions", "uid"}) = api::StringAt(object, {"metadata", "uid"});
  client.Delete(PathOf(object), options);
}

void WaitUntilGone(Session& session, client::Client& client, const std::vector<api::Json>& objects) {
  for (const api::Json& object : objects) {
    session.WaitFor([&]() -> std::optional<std::string> {
      const auto present = client.Find(PathOf(object));
      if (!present ||
          api::StringAt(*present, {"metadata", "uid"}) != api::StringAt(object, {"metadata", "uid"}))
        return std::nullopt;
      const auto finalizers =
          api::FromJson<std::vector<std::string>>(api::ArrayAt(*present, {"metadata", "finalizers"}));
      return fmt::format("{} is still being deleted{}{}", TitleOf(object),
                         finalizers.empty() ? "" : ", held by ", fmt::join(finalizers, ", "));
    });
  }
}

bool May(client::Client& client, const Right& right) {
  api::Json review = NewObject("authorization.k8s.io/v1", "SelfSubjectAccessReview", "", "");
  api::Ensure(review, {"spec", "resourceAttributes"}) = api::ToJson(right);
  return api::BoolAt(client.Create(CollectionOf(review), review), {"status", "allowed"});
}

void RequireRights(client::Client& client, const std::vector<std::string>& verbs,
                   const std::vector<api::Json>& objects) {
  // One question settles it for an administrator.
  if (May(client, {"*", "*", "*"})) return;
  std::vector<std::string> missing;
  for (const api::Json& object : objects) {
    const api::Key key = KeyOf(object);
    const std::string_view version = api::StringAt(object, {"apiVersion"});
    const std::string group(!version.contains('/') ? "" : version.substr(0, version.find('/')));
    for (const std::string& verb : verbs)
      if (!May(client, {verb, group, key.resource, key.ns}))
        missing.push_back(fmt::format("{} {}{}{}", verb, key.resource, key.ns.empty() ? "" : " in ", key.ns));
  }
  if (!missing.empty()) throw std::runtime_error(fmt::format("you may not {}", fmt::join(missing, ", ")));
}

}  // namespace kubefed::cli
