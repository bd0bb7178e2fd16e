#include "kubefed/install/host_manifests.h"

#include "federation/api/json/yaml.h"
#include "federation/base/crypto.h"
#include "kubefed/cli/objects.h"

namespace kubefed::cli {
namespace {

constexpr std::string_view kPod = R"(
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
containers:
- name: hub
  command: [kubefed, serve, --data-dir, /var/lib/kubefed/hub, --seed, /etc/kubefed]
  ports: [{name: https, containerPort: 8443}]
  resources: {requests: {cpu: 100m, memory: 128Mi}}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  startupProbe: {httpGet: {scheme: HTTPS, port: https, path: /livez}, periodSeconds: 2, failureThreshold: 150}
  livenessProbe: {httpGet: {scheme: HTTPS, port: https, path: /livez}, timeoutSeconds: 5, failureThreshold: 6}
  readinessProbe: {httpGet: {scheme: HTTPS, port: https, path: /readyz}, timeoutSeconds: 5, periodSeconds: 5}
  terminationMessagePolicy: FallbackToLogsOnError
  volumeMounts:
  - {name: data, mountPath: /var/lib/kubefed}
  - {name: seed, mountPath: /etc/kubefed, readOnly: true}
  - {name: scratch, mountPath: /tmp}
volumes:
- {name: data}
- {name: seed, secret: {defaultMode: 0440}}
- {name: scratch, emptyDir: {}}
)";

// What differs for replicas on etcd, which keep nothing of their own. The pod's address is for the others.
constexpr std::string_view kReplicaEnvironment =
    "[{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]";
constexpr std::string_view kReplicaSpread =
    "[{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway}]";

api::Json LabelsOf(const HostedHub& hub) {
  return api::ToJson(
      api::StringMap{{"app.kubernetes.io/name", "kubefed"}, {hub.Mark().key, hub.Mark().value}});
}

api::Json PodSpec(const std::string& name, const HostOptions& options) {
  api::Json pod = api::ParseYaml(kPod);
  api::Json& container = pod.at("containers").at(0);
  api::Ensure(container, {"image"}) = options.image;
  api::Ensure(container, {"imagePullPolicy"}) = options.pull_policy;
  api::Ensure(pod.at("volumes").at(0), {"persistentVolumeClaim", "claimName"}) = name;
  api::Ensure(pod.at("volumes").at(1), {"secret", "secretName"}) = name;
  api::Ensure(pod, {"nodeSelector"}) = api::ToJson(ParseLabels(options.node_selector));
  api::JsonArray& pull_secrets = api::Ensure(pod, {"imagePullSecrets"}).emplace_array();
  for (const std::string& secret : options.pull_secrets)
    pull_secrets.push_back(api::JsonObject{{"name", secret}});
  if (options.host_assigns_user) {
    for (const std::string_view id : {"runAsUser", "runAsGroup", "fsGroup"})
      api::Erase(pod, {"securityContext", id});
  }
  return pod;
}

void MakeReplica(api::Json& pod, const HostedHub& hub) {
  api::Json& container = pod.at("containers").at(0);
  api::Ensure(container, {"env"}) = api::ParseYaml(kReplicaEnvironment);
  container.at("command").as_array().emplace_back("--advertise-address=$(POD_IP)");
  pod.at("volumes").at(0) = api::ParseYaml("{name: data, emptyDir: {}}");
  api::Json& spread = api::Ensure(pod, {"topologySpreadConstraints"}) = api::ParseYaml(kReplicaSpread);
  api::Ensure(spread.at(0), {"labelSelector", "matchLabels"}) = LabelsOf(hub);
}

}  // namespace

api::Json HostedHub::Blank(std::string_view kind) const {
  api::Json object = NewObject(kind == "Deployment" ? "apps/v1" : "v1", kind, ns, name);
  api::Ensure(object, {"metadata", "labels"}) = LabelsOf(*this);
  return object;
}

std::vector<api::Json> HostedHub::Blanks() const {
  return {Blank("Deployment"), Blank("Service"), Blank("PersistentVolumeClaim"), Blank("Secret")};
}

api::Json HostedHub::Service(const HostOptions& options) const {
  api::Json port = api::ParseYaml("{name: https, port: 443, targetPort: https}");
  if (options.port != 0)
    api::Ensure(port, {options.service_type == "NodePort" ? "nodePort" : "port"}) = options.port;
  api::Json service = Blank("Service");
  api::Ensure(service, {"spec", "type"}) = options.service_type;
  api::Ensure(service, {"spec", "selector"}) = LabelsOf(*this);
  api::Ensure(service, {"spec", "ports"}).emplace_array().push_back(port);
  return service;
}

api::Json HostedHub::Secret(const Identity& identity) const {
  api::Json secret = Blank("Secret");
  for (const auto& [file, content] : identity.files)
    api::Ensure(secret, {"data", file}) = base::EncodeBase64(content);
  return secret;
}

api::Json HostedHub::Claim(const HostOptions& options) const {
  api::Json claim = Blank("PersistentVolumeClaim");
  api::Ensure(claim, {"spec", "accessModes"}).emplace_array().emplace_back("ReadWriteOnce");
  api::Ensure(claim, {"spec", "resources", "requests", "storage"}) = options.volume_size;
  if (!options.storage_class.empty())
    api::Ensure(claim, {"spec", "storageClassName"}) = options.storage_class;
  return claim;
}

api::Json HostedHub::Deployment(const HostOptions& options, const Identity& identity) const {
  api::Json deployment = Blank("Deployment");
  const bool on_etcd = identity.Config().OnEtcd();
  api::Json& spec = api::Ensure(deployment, {"spec"});
  api::Ensure(spec, {"replicas"}) = on_etcd ? options.replicas : 1;
  // Two pods cannot share a store in SQLite.
  api::Ensure(spec, {"strategy", "type"}) = on_etcd ? "RollingUpdate" : "Recreate";
  api::Ensure(spec, {"selector", "matchLabels"}) = LabelsOf(*this);
  api::Ensure(spec, {"template", "metadata", "labels"}) = LabelsOf(*this);
  const client::EtcdAccess etcd = identity.EtcdAccess();
  // The hub reads its settings when it starts, so new ones must make a new pod.
  api::Ensure(spec, {"template", "metadata", "annotations", "checksum/settings"}) = base::EncodeHex(
      base::Sha256(api::Serialize(api::ToJson(identity.Config())) + etcd.authority + etcd.certificate));
  api::Json& pod = api::Ensure(spec, {"template", "spec"}) = PodSpec(name, options);
  if (on_etcd) MakeReplica(pod, *this);
  return deployment;
}

Identity IdentityIn(const api::Json& secret) {
  Identity identity{.files = api::StringMapAt(secret, {"data"})};
  for (auto& [file, content] : identity.files) content = base::DecodeBase64(content).value_or("");
  return identity;
}

}  // namespace kubefed::cli
