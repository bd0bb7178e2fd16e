#pragma once

#include <map>

#include "sync/connection/reflector.h"

namespace kubefed::sync {

enum class ConnectionState {
  kConnecting,
  kUp,
  // It answers, but refuses us or says that it is not ready.
  kRefused,
  kUnreachable,
};

// The connection to one member, and the reflectors on it. If the member does not answer a probe, both are
// dropped. If it answers on a new connection only, the old ones are closed, and the reflectors resume.
class MemberConnection {
 public:
  // `changed` runs at each change of state, and before a transport is destroyed.
  MemberConnection(const client::Connector& connect, base::Clock& clock, client::Endpoint endpoint,
                   std::function<void()> changed);

  // Lets each probe take this much longer.
  void ExtendProbeTimeout(std::function<base::Duration()> extra) { extra_timeout_ = std::move(extra); }
  void Start() { running_.Spawn(Run()); }
  // Something failed as if the member were gone.
  void ProbeSoon() { probe_wanted_.Notify(); }
  // While the connection is up. Does nothing if the collection has a reflector.
  void Open(Reflector::Handler& handler, Reflector::Source source);

  [[nodiscard]] const client::Endpoint& Target() const { return endpoint_; }
  [[nodiscard]] ConnectionState State() const { return state_; }
  [[nodiscard]] const std::string& Failure() const { return failure_; }
  [[nodiscard]] client::Transport& Transport() { return *transport_; }
  // Only while the connection is up are there any.
  [[nodiscard]] std::map<api::Key, Reflector>& Reflectors() { return reflectors_; }
  [[nodiscard]] const Reflector* FindReflector(const api::Key& collection) const;

 private:
  base::Task<> Run();
  base::Task<client::Response> Probe();
  void Enter(ConnectionState state, std::string failure);

  const client::Connector& connect_;
  base::Clock& clock_;
  client::Endpoint endpoint_;
  std::function<void()> changed_;
  std::function<base::Duration()> extra_timeout_ = [] { return base::Duration(); };
  ConnectionState state_ = ConnectionState::kConnecting;
  std::string failure_;
  base::Signal probe_wanted_;
  std::unique_ptr<client::Transport> transport_;
  std::map<api::Key, Reflector> reflectors_;
  base::TaskGroup running_;
};

}  // namespace kubefed::sync
