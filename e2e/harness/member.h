#pragma once

#include <memory>
#include <string>
#include <vector>

#include "e2e/harness/api_client.h"
#include "e2e/harness/etcd.h"
#include "e2e/harness/os/process.h"
#include "e2e/harness/tls.h"
#include "federation/base/temp_directory.h"

namespace kubefed::e2e {

// One line of a member's audit log.
struct AuditedRequest {
  std::string user;
  std::string verb;      // "get", "list", "watch", "create", "update", "patch", "delete"
  std::string resource;  // "secrets". Empty for discovery and health checks.
  std::string ns;
  std::string name;
  std::string uri;
  int code = 0;

  [[nodiscard]] bool IsWrite() const;
};

struct MemberOptions {
  Arguments flags;  // Further flags of kube-apiserver.
  bool audit = true;
  std::shared_ptr<Etcd> etcd;  // None: the one in memory that members share.
};

// A real kube-apiserver on loopback. A start costs seconds of CPU, so prefer SharedMembers.
class Member {
 public:
  // Starts it without waiting, so that several can start at once. All that needs it ready waits.
  explicit Member(std::string name, MemberOptions options = {});
  ~Member();

  [[nodiscard]] const std::string& Name() const { return name_; }
  // With an administrator's token.
  [[nodiscard]] const client::Endpoint& Endpoint();
  ApiClient& Api();
  [[nodiscard]] pid_t Pid() const;

  // Runs kube-controller-manager with these controllers ("namespace", "garbagecollector", "deployment", ...)
  // for as long as the result lives. Without "namespace", a deleted Namespace stays Terminating.
  [[nodiscard]] Process RunControllers(const std::vector<std::string>& controllers);

  // Stop kills it. Start brings it back at the same address, with its data.
  void Stop();
  void Start();
  // Another cluster at the same address: empty, with other UIDs, and deaf to the old accounts' tokens.
  void Rebuild();
  // SIGSTOP and SIGCONT.
  void Freeze();
  void Thaw();
  // Makes it run, and removes every object made since it first started, finalizers or not.
  void Reset();

  // What service accounts of federation-system, and so hubs, have asked since the last ForgetRequests or
  // Reset. A request is logged just after its reply, a watch when it starts.
  [[nodiscard]] std::vector<AuditedRequest> HubRequests() const;
  [[nodiscard]] std::vector<AuditedRequest> HubWrites() const;
  void ForgetRequests();

 private:
  void Spawn();
  void AwaitReady();
  void MakeIdentity();
  [[nodiscard]] std::string File(std::string_view name) const { return folder_.Path() / name; }

  std::string name_;
  MemberOptions options_;
  base::TempDirectory folder_{ScratchOnDisk()};
  uint16_t port_ = FreePort();
  std::string prefix_;
  client::Endpoint endpoint_;
  std::optional<Process> process_;
  std::optional<ApiClient> api_;  // Set once it is ready.
  api::Revision baseline_ = 0;
  // A hub may have written to it before the baseline was taken.
  bool rebuilt_in_use_ = false;
  size_t forgotten_bytes_ = 0;
};

// The first `count` of "oslo", "paris" and "tokyo", reset. Each starts when a test first asks for it.
std::vector<Member*> SharedMembers(size_t count);

}  // namespace kubefed::e2e
