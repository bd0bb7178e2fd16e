#pragma once

#include <map>
#include <optional>

#include "federation/base/event_loop.h"
#include "sync/dns/names.h"

namespace kubefed::dns {

// The addresses of load balancers that have only a host name. A name cannot be an alias of several, so they
// are looked up here, again and again.
class Resolver {
 public:
  // Gives none for a failure, and always suspends.
  using LookUp = std::function<base::Task<Addresses>(std::string host)>;

  // `changed` is notified of each new answer.
  Resolver(base::Clock& clock, LookUp look_up, base::Duration interval, base::Signal& changed)
      : clock_(clock), look_up_(std::move(look_up)), interval_(interval), changed_(changed) {}

  // None until the first look-up has ended. Through later failures, the last answer stays.
  [[nodiscard]] const std::optional<Addresses>& Find(const std::string& host);
  // Drops the names that Find was not asked for since the last call.
  void ForgetUnused();

 private:
  struct Host {
    std::optional<Addresses> addresses;
    bool used = false;
    base::Task<> refreshing;
  };

  base::Task<> Refresh(std::string name, Host& host);

  base::Clock& clock_;
  LookUp look_up_;
  base::Duration interval_;
  base::Signal& changed_;
  std::map<std::string, Host> hosts_;
};

// Asks this machine's resolver, off the loop's thread.
base::Task<Addresses> LookUpInSystem(base::EventLoop& loop, std::string host);

}  // namespace kubefed::dns
