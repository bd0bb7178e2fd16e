#include "e2e/harness/member.h"

#include <csignal>
#include <fstream>

#include <boost/algorithm/string/join.hpp>
#include <fmt/core.h>

#include "e2e/harness/os/wait.h"
#include "federation/base/crypto.h"
#include "federation/base/files.h"
#include "federation/client/config/kubeconfig.h"

namespace kubefed::e2e {
namespace {

constexpr std::string_view kAuditPolicy = R"(
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Metadata, userGroups: ["system:serviceaccounts:federation-system"], verbs: [watch],
     omitStages: [ResponseComplete]}
  - {level: Metadata, userGroups: ["system:serviceaccounts:federation-system"]}
)";

std::shared_ptr<Etcd> SharedEtcd() {
  static const auto kEtcd = std::make_shared<Etcd>(ScratchInMemory());
  return kEtcd;
}

AuditedRequest ReadAuditEvent(const api::Json& event) {
  const auto text = [&](api::JsonPath path) { return std::string(api::StringAt(event, path)); };
  return {.user = text({"user", "username"}),
          .verb = text({"verb"}),
          .resource = text({"objectRef", "resource"}),
          .ns = text({"objectRef", "namespace"}),
          .name = text({"objectRef", "name"}),
          .uri = text({"requestURI"}),
          .code = static_cast<int>(api::IntAt(event, {"responseStatus", "code"}).value_or(0))};
}

template <size_t Index>
Member* Shared(const char* name) {
  static Member member(name);
  return &member;
}

}  // namespace

bool AuditedRequest::IsWrite() const { return verb != "get" && verb != "list" && verb != "watch"; }

Member::Member(std::string name, MemberOptions options)
    : name_(std::move(name)), options_(std::move(options)) {
  if (!options_.etcd) options_.etcd = SharedEtcd();
  endpoint_ = {.server = fmt::format("https://127.0.0.1:{}", port_),
               .authority = Tls().authority.certificate,
               .token = base::EncodeHex(base::RandomBytes(16))};
  base::WritePrivateFile(File("tokens.csv"), endpoint_.token + ",admin,admin,system:masters\n");
  base::WritePrivateFile(File("kubeconfig"), api::Serialize(client::KubeconfigOf({name_, endpoint_})));
  base::WritePrivateFile(File("ca.crt"), endpoint_.authority);
  base::WritePrivateFile(File("policy.yaml"), kAuditPolicy);
  base::WritePrivateFile(File("audit.log"), "");
  MakeIdentity();
  Spawn();
}

Member::~Member() = default;

void Member::MakeIdentity() {
  prefix_ = fmt::format("/{}/", UniqueName(name_));
  baseline_ = 0;
  const auth::KeyPair signer = auth::MakeAuthority("service accounts", FreshValidity());
  base::WritePrivateFile(File("accounts.crt"), signer.certificate);
  base::WritePrivateFile(File("accounts.key"), signer.key);
}

void Member::Spawn() {
  Arguments command{"kube-apiserver",
                    "--etcd-servers=" + options_.etcd->Url(),
                    "--etcd-prefix=" + prefix_,
                    "--bind-address=127.0.0.1",
                    "--advertise-address=127.0.0.1",
                    "--endpoint-reconciler-type=none",
                    fmt::format("--secure-port={}", port_),
                    "--tls-cert-file=" + Tls().certificate_file,
                    "--tls-private-key-file=" + Tls().key_file,
                    "--client-ca-file=" + File("ca.crt"),
                    "--token-auth-file=" + File("tokens.csv"),
                    "--authorization-mode=RBAC",
                    "--service-account-issuer=https://localhost",
                    "--service-account-key-file=" + File("accounts.crt"),
                    "--service-account-signing-key-file=" + File("accounts.key"),
                    "--service-cluster-ip-range=10.96.0.0/16"};
  if (options_.audit) {
    command.push_back("--audit-policy-file=" + File("policy.yaml"));
    command.push_back("--audit-log-path=" + File("audit.log"));
  }
  command.insert(command.end(), options_.flags.begin(), options_.flags.end());
  process_.emplace(Launch{.arguments = std::move(command)});
}

void Member::AwaitReady() {
  if (api_ || !process_) return;
  ApiClient probe(endpoint_);
  const auto ready = [&] {
    return probe.Send({.target = "/readyz"}).Ok() &&
           api::ArrayAt(probe.Get("/api/v1/namespaces"), {"items"}).size() >= 4 &&
           probe.Has("/api/v1/namespaces/default/services/kubernetes");
  };
  Eventually(name_ + " is ready", [&] { return !process_->Running() || ready(); }, std::chrono::minutes(3));
  if (!process_->Running()) process_->Succeed();
  if (baseline_ == 0) baseline_ = options_.etcd->CurrentRevision();
  api_.emplace(endpoint_);
}

const client::Endpoint& Member::Endpoint() {
  AwaitReady();
  return endpoint_;
}

ApiClient& Member::Api() {
  AwaitReady();
  if (!api_) throw std::runtime_error(name_ + " is stopped");
  return *api_;
}

pid_t Member::Pid() const { return process_.value().Pid(); }

Process Member::RunControllers(const std::vector<std::string>& controllers) {
  AwaitReady();
  return Process(
      {.arguments = {"kube-controller-manager", "--kubeconfig=" + File("kubeconfig"), "--leader-elect=false",
                     "--secure-port=0", "--controllers=" + boost::join(controllers, ","),
                     "--service-account-private-key-file=" + File("accounts.key"),
                     "--root-ca-file=" + File("ca.crt")}});
}

void Member::Stop() {
  api_.reset();
  process_.reset();
}

void Member::Start() {
  if (!process_) Spawn();
  AwaitReady();
}

void Member::Rebuild() {
  Stop();
  MakeIdentity();
  Start();
  rebuilt_in_use_ = true;
}

void Member::Freeze() { process_.value().Signal(SIGSTOP); }
void Member::Thaw() { process_.value().Signal(SIGCONT); }

void Member::Reset() {
  if (rebuilt_in_use_) Rebuild();
  rebuilt_in_use_ = false;
  Start();
  Thaw();
  options_.etcd->RemoveNewer(prefix_, baseline_);
  ForgetRequests();
}

std::vector<AuditedRequest> Member::HubRequests() const {
  std::ifstream log(File("audit.log"));
  log.seekg(static_cast<std::streamoff>(forgotten_bytes_));
  std::vector<AuditedRequest> requests;
  // A line without its end is still being written.
  for (std::string line; std::getline(log, line) && !log.eof();)
    requests.push_back(ReadAuditEvent(api::ParseJson(line)));
  return requests;
}

std::vector<AuditedRequest> Member::HubWrites() const {
  std::vector<AuditedRequest> requests = HubRequests();
  std::erase_if(requests, [](const AuditedRequest& request) { return !request.IsWrite(); });
  return requests;
}

void Member::ForgetRequests() { forgotten_bytes_ = base::ReadFile(File("audit.log")).rfind('\n') + 1; }

std::vector<Member*> SharedMembers(size_t count) {
  if (count > 3) throw std::invalid_argument("only three members are shared");
  std::vector<Member*> members;
  if (count > 0) members.push_back(Shared<0>("oslo"));
  if (count > 1) members.push_back(Shared<1>("paris"));
  if (count > 2) members.push_back(Shared<2>("tokyo"));
  for (Member* member : members) member->Reset();
  return members;
}

}  // namespace kubefed::e2e
