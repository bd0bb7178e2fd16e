#include "sync/dns/resolver.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "federation/base/log.h"

namespace kubefed::dns {

const std::optional<Addresses>& Resolver::Find(const std::string& host) {
  const auto [slot, added] = hosts_.try_emplace(host);
  if (added) slot->second.refreshing = Refresh(host, slot->second);
  slot->second.used = true;
  return slot->second.addresses;
}

void Resolver::ForgetUnused() {
  std::erase_if(hosts_, [](const auto& item) { return !item.second.used; });
  for (auto& [name, host] : hosts_) host.used = false;
}

base::Task<> Resolver::Refresh(std::string name, Host& host) {
  for (bool failing = false;;) {
    Addresses found = co_await look_up_(name);
    if (!std::exchange(failing, found.empty()) && failing)
      base::LogWarning("cannot resolve the load balancer {}", name);
    if (!host.addresses || (!failing && found != host.addresses)) {
      host.addresses = std::move(found);
      changed_.Notify();
    }
    co_await clock_.Sleep(clock_.Jitter(interval_));
  }
}

base::Task<Addresses> LookUpInSystem(base::EventLoop& loop, std::string host) {
  using Tcp = boost::asio::ip::tcp;
  Tcp::resolver resolver(loop.Io());
  base::Completion<Addresses> answered;
  // With no flags: the default ones hide IPv6 addresses from a hub that has none itself.
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): Asio has no name for "no flags".
  resolver.async_resolve(host, "", Tcp::resolver::flags(),
                         [done = answered.Callback()](const boost::system::error_code&,
                                                      const Tcp::resolver::results_type& results) {
                           Addresses addresses;
                           for (const auto& result : results)
                             addresses.insert(CanonicalAddress(result.endpoint().address().to_string()));
                           addresses.erase("");
                           done(std::move(addresses));
                         });
  co_return co_await answered;
}

}  // namespace kubefed::dns
