#include "e2e/dns/name_server.h"

#include <array>

#include <arpa/inet.h>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>
#include <resolv.h>

#include "e2e/harness/os/descriptor.h"
#include "e2e/harness/os/wait.h"
#include "federation/base/crypto.h"
#include "federation/base/files.h"
#include "federation/client/etcd/etcd_messages.h"

namespace kubefed::e2e {
namespace {

// Throws rather than leave one of the manual's addresses in use.
void Replace(std::string& text, const std::string& from, const std::string& to) {
  if (!text.contains(from)) throw std::runtime_error("the Corefile no longer has " + from);
  boost::replace_all(text, from, to);
}

std::string TargetOf(const ns_msg& message, const ns_rr& record) {
  std::array<char, NS_MAXDNAME> text{};
  if (record.type == ns_t_cname) {
    dn_expand(ns_msg_base(message), ns_msg_end(message), record.rdata, text.data(), text.size());
  } else {
    inet_ntop(record.type == ns_t_a ? AF_INET : AF_INET6, record.rdata, text.data(), text.size());
  }
  return text.data();
}

}  // namespace

NameServer::NameServer() {
  std::string corefile = base::ReadFile(SourcePath("docs/examples/dns/Corefile"));
  Replace(corefile, ":5354", fmt::format(":{}", FreePort()));
  Replace(corefile, ":53 {", fmt::format(":{} {{\n    bind 127.0.0.1", port_));
  Replace(corefile, "http://127.0.0.1:2379\n", etcd_.Url() + "\n");
  base::WritePrivateFile(folder_.Path() / "Corefile", corefile);
  process_.emplace(Launch{.arguments = {"coredns", "-conf", folder_.Path() / "Corefile"}});
  Eventually("CoreDNS answers",
             [&] { return !process_->Running() || Ask("nothing.example.com").targets.empty(); });
  if (!process_->Running()) process_->Succeed();
}

std::string NameServer::Exchange(const std::string& name, int type) const {
  std::array<unsigned char, 4096> packet{};
  const int length =
      res_mkquery(ns_o_query, name.c_str(), ns_c_in, type, nullptr, 0, nullptr, packet.data(), packet.size());
  const Descriptor udp(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  pollfd reply{udp.Get(), POLLIN};
  const bool answered = OnLoopback(connect, udp, port_) &&
                        send(udp.Get(), packet.data(), length, 0) == length && poll(&reply, 1, 10'000) == 1;
  const ssize_t received = answered ? recv(udp.Get(), packet.data(), packet.size(), 0) : -1;
  if (received < 0) throw std::runtime_error("CoreDNS does not answer");
  return {packet.begin(), packet.begin() + received};
}

NameServer::Answer NameServer::Ask(const std::string& name) const {
  Answer answer;
  std::set<std::string> targets;
  for (const int type : {ns_t_a, ns_t_aaaa}) {
    const std::string reply = Exchange(name, type);
    ns_msg message{};
    if (ns_initparse(reinterpret_cast<const unsigned char*>(reply.data()), static_cast<int>(reply.size()),
                     &message) != 0)
      throw std::runtime_error("CoreDNS's answer is malformed");
    const int code = ns_msg_getflag(message, ns_f_rcode);
    if (code != ns_r_noerror && code != ns_r_nxdomain)
      throw std::runtime_error(fmt::format("CoreDNS fails with code {}", code));
    ns_rr record{};
    for (int i = 0; ns_parserr(&message, ns_s_an, i, &record) == 0; ++i) {
      // A resolver drops any other.
      if (record.name != name && !targets.contains(record.name))
        throw std::runtime_error(fmt::format("the answer is about {}", record.name));
      targets.insert(TargetOf(message, record));
      answer.ttls.insert(record.ttl);
    }
  }
  answer.targets = boost::join(targets, " ");
  return answer;
}

void NameServer::Await(const std::string& name, const std::string& targets) const {
  Eventually(fmt::format(R"({} resolves to "{}")", name, targets), [&] {
    if (const std::string now = Ask(name).targets; now != targets)
      throw std::runtime_error(fmt::format(R"(it resolves to "{}")", now));
    return true;
  });
}

api::Json NameServer::Call(const std::string& method, const std::string& key, bool prefix,
                           const std::string& value) {
  api::JsonObject request{{"key", base::EncodeBase64(key)}};
  if (prefix) request["range_end"] = base::EncodeBase64(client::PrefixEnd(key));
  if (!value.empty()) request["value"] = base::EncodeBase64(value);
  return ApiClient({.server = etcd_.Url()}).Create("/v3/kv/" + method, request);
}

}  // namespace kubefed::e2e
