// One DNSEndpoint a name. They are in federation-system, which no member gets and no tenant can write to.
#include "federation/api/json/yaml.h"
#include "federation/api/schema/names.h"
#include "federation/base/crypto.h"
#include "federation/registry/object_cache.h"
#include "sync/dns/provider.h"

namespace kubefed::dns {
namespace {

constexpr std::string_view kVersion = "externaldns.k8s.io/v1alpha1";
constexpr std::string_view kManagedBy = "app.kubernetes.io/managed-by";
constexpr std::string_view kUs = "kubefed";
constexpr std::string_view kHolderLabel = "kubefed/namespace";

// Open, so that it holds whatever fields a release of ExternalDNS has.
constexpr std::string_view kDefinition = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations: {federation.kubernetes.io/hub-only: "true"}
spec:
  group: externaldns.k8s.io
  scope: Namespaced
  names: {kind: DNSEndpoint, plural: dnsendpoints}
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    additionalPrinterColumns:
    - {name: Host, type: string, jsonPath: ".spec.endpoints[0].dnsName"}
    - {name: Targets, type: string, jsonPath: ".spec.endpoints[0].targets"}
)";

api::Key KeyOf(const std::string& name) {
  return {
      .resource = std::string(kDnsEndpoints),
      .ns = std::string(api::kSystemNamespace),
      .name = name.starts_with('*') ? "wildcard-" + base::EncodeHex(base::Sha256(name).substr(0, 8)) : name};
}

bool IsOurs(const api::Json& object) {
  return api::StringAt(object, {"metadata", "labels", kManagedBy}) == kUs;
}

// ExternalDNS notes in the status which generation it has read.
std::optional<int64_t> GenerationRead(const api::Json& object) {
  return api::IntAt(object, {"status", "observedGeneration"});
}

api::JsonArray EndpointsOf(const std::string& name, const Record& record) {
  std::map<std::string_view, api::JsonArray> targets_by_type;
  for (const std::string& target : record.Targets()) {
    const std::string_view address_type = !target.contains(':') ? "A" : "AAAA";
    targets_by_type[record.alias.empty() ? address_type : "CNAME"].emplace_back(target);
  }
  api::JsonArray endpoints;
  for (const auto& [type, targets] : targets_by_type) {
    endpoints.push_back(api::JsonObject{
        {"dnsName", name}, {"recordType", type}, {"recordTTL", record.ttl_seconds}, {"targets", targets}});
  }
  return endpoints;
}

class ExternalDns final : public Provider {
 public:
  explicit ExternalDns(registry::Registry& registry) : registry_(registry) {}

  base::Task<Published> Read() override {
    co_await Define();
    Published published;
    objects_.clear();
    spent_.clear();
    for (const api::ObjectPtr& object :
         registry_.Objects().List(std::string(kDnsEndpoints), std::string(api::kSystemNamespace)))
      Absorb(object, published);
    co_await registry_.Delete(spent_);
    co_return published;
  }

  base::Task<> Write(Records changes) override {
    std::vector<base::Task<>> writes;
    std::vector<api::ObjectPtr> unwanted;
    for (const auto& [name, record] : changes) {
      // A delete gets no answer from ExternalDNS, so an object that it knows is emptied first.
      if (record.Targets().empty() && !GenerationRead(objects_.at(name)->Parse())) {
        unwanted.push_back(objects_.at(name));
      } else {
        writes.push_back(Put(name, record));
      }
    }
    writes.push_back(registry_.Delete(std::move(unwanted)));
    for (base::Task<>& write : writes) co_await write;
  }

 private:
  // A definition that the user has applied stays as it is.
  base::Task<> Define() {
    return registry_.Edit({.resource = std::string(api::kDefinitions), .name = std::string(kDnsEndpoints)},
                          [](api::Json& definition) {
                            if (definition.is_null()) definition = api::ParseYaml(kDefinition);
                          });
  }

  void Absorb(const api::ObjectPtr& object, Published& published) {
    const api::Json json = object->Parse();
    const api::JsonArray& endpoints = api::ArrayAt(json, {"spec", "endpoints"});
    if (!IsOurs(json) || object->deleting) {
      published.foreign.insert(object->key.name);
      for (const api::Json& endpoint : endpoints)
        published.foreign.emplace(api::StringAt(endpoint, {"dnsName"}));
      return;
    }
    const bool is_read = GenerationRead(json) == api::IntAt(json, {"metadata", "generation"});
    if (!is_read) published.pending = "ExternalDNS has not read the latest records";
    if (endpoints.empty()) {
      if (is_read || !GenerationRead(json)) spent_.push_back(object);
      return;
    }
    std::string name = object->key.name;
    if (const std::string stated(api::StringAt(endpoints.front(), {"dnsName"})); KeyOf(stated) == object->key)
      name = stated;
    objects_[name] = object;
    Record& record = published.ours[name];
    record.ns = api::StringAt(json, {"metadata", "labels", kHolderLabel});
    for (const api::Json& endpoint : endpoints) {
      record.ttl_seconds = api::IntAt(endpoint, {"recordTTL"}).value_or(0);
      for (const api::Json& target : api::ArrayAt(endpoint, {"targets"}))
        record.AddTarget(std::string(api::StringAt(target, {})));
    }
    // No plan has a TTL of zero, so one that someone has changed is written again.
    if (endpoints != EndpointsOf(name, record)) record.ttl_seconds = 0;
  }

  base::Task<> Put(const std::string& name, const Record& record) {
    return registry_.Edit(KeyOf(name),
                          [ns = record.ns, endpoints = EndpointsOf(name, record)](api::Json& object) {
                            if (!object.is_null() && !IsOurs(object)) return;
                            api::Ensure(object, {"apiVersion"}) = kVersion;
                            api::Ensure(object, {"kind"}) = "DNSEndpoint";
                            api::Ensure(object, {"metadata", "labels", kManagedBy}) = kUs;
                            api::Ensure(object, {"metadata", "labels", kHolderLabel}) = ns;
                            api::Ensure(object, {"metadata", "annotations", api::kHubOnly}) = "true";
                            api::Ensure(object, {"spec", "endpoints"}) = endpoints;
                          });
  }

  registry::Registry& registry_;
  // Ours, by DNS name, as last read.
  std::map<std::string, api::ObjectPtr> objects_;
  // Those that are empty, with nothing left to tell ExternalDNS.
  std::vector<api::ObjectPtr> spent_;
};

}  // namespace

std::unique_ptr<Provider> ExternalDnsProvider(registry::Registry& registry) {
  return std::make_unique<ExternalDns>(registry);
}

}  // namespace kubefed::dns
