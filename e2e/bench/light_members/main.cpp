// light_members COUNT AUTHORITY_FILE CERTIFICATE_FILE KEY_FILE
// Serves COUNT independent copies of the hub's API server, each on a store in memory, to stand in for the
// members of a large fleet. Prints their addresses on one line when they are ready.
#include <iostream>
#include <list>

#include "federation/base/files.h"
#include "federation/server/https/https_server.h"
#include "federation/store/memory_store.h"

namespace kubefed::e2e {
namespace {

struct LightMember {
  LightMember(base::EventLoop& loop, const server::HttpsOptions& options)
      : store(loop), registry(store, loop) {
    loop.Run(registry.Open());
    https.emplace(loop, handler.emplace(registry, loop), options);
  }

  store::MemoryStore store;
  registry::Registry registry;
  std::optional<server::Api> handler;
  std::optional<server::HttpsServer> https;
};

void Serve(const std::vector<std::string>& arguments) {
  const auth::KeyPair serving{base::ReadFile(arguments.at(3)), base::ReadFile(arguments.at(4))};
  const server::HttpsOptions options{.authority = base::ReadFile(arguments.at(2)),
                                     .issue_certificate = [&] { return auth::KeyPair(serving); }};
  base::EventLoop loop;
  std::list<LightMember> members;
  while (members.size() < std::stoul(arguments.at(1)))
    std::cout << " https://127.0.0.1:" << members.emplace_back(loop, options).https->Port();
  std::cout << '\n' << std::flush;
  loop.Run(loop.Interrupted());
}

}  // namespace
}  // namespace kubefed::e2e

int main(int count, char** words) try {
  kubefed::e2e::Serve({words, words + count});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
