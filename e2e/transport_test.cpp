#include <algorithm>
#include <filesystem>

#include "e2e/membership.h"
#include "federation/client/curl_transport.h"

namespace kubefed::e2e {
namespace {

using namespace std::chrono_literals;
using client::Response;
using testing::HasSubstr;

size_t OpenDescriptors() {
  return static_cast<size_t>(std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}));
}

class CurlTransport : public testing::Test {
 protected:
  std::unique_ptr<client::Transport> Connect(const client::Endpoint& endpoint) {
    return client::CurlConnector(loop)(endpoint);
  }
  Response Get(const client::Endpoint& endpoint) {
    const auto transport = Connect(endpoint);
    return loop.Run(transport->Send({.target = "/api"}));
  }
  void RunUntil(const std::function<bool()>& holds) {
    Eventually("the transport gets there", [&] {
      loop.Run(loop.Sleep(20ms));
      return holds();
    });
  }

  base::EventLoop loop;
  Member& oslo = *SharedMembers(1).front();
};

TEST_F(CurlTransport, CarriesHundredsOfWatchesOnAFewConnectionsThatEndWithIt) {
  constexpr size_t kWatches = 250;
  loop.Run(loop.Sleep(1ms));
  const size_t before = OpenDescriptors();
  {
    const auto transport = Connect(oslo.Endpoint());
    std::vector<std::optional<std::string>> seen(kWatches);
    std::vector<base::Task<Response>> watches;
    watches.reserve(kWatches);
    for (auto& text : seen) {
      watches.push_back(transport->Send(
          {.target = "/api/v1/namespaces/default/configmaps?watch=true&resourceVersion=0",
           .on_data = [&text](std::string_view piece) { text = text.value_or("").append(piece); }}));
    }
    RunUntil([&] { return std::ranges::all_of(seen, [](const auto& text) { return text.has_value(); }); });
    EXPECT_LE(OpenDescriptors(), before + 6);

    const std::string body = R"({"metadata": {"name": "news"}})";
    EXPECT_EQ(
        loop.Run(transport->Send(
                     {.method = "POST", .target = "/api/v1/namespaces/default/configmaps", .body = body}))
            .code,
        201);
    RunUntil([&] {
      return std::ranges::all_of(seen,
                                 [](const auto& text) { return text->find("news") != std::string::npos; });
    });
    watches.resize(1);
    EXPECT_TRUE(loop.Run(transport->Send({.target = "/api"})).Ok());
  }
  EXPECT_EQ(OpenDescriptors(), before);
}

TEST_F(CurlTransport, CarriesABurstOfLargeWrites) {
  const auto transport = Connect(oslo.Endpoint());
  std::vector<base::Task<Response>> writes;
  const std::string body =
      R"({"metadata": {"generateName": "a"}, "data": {"a": ")" + std::string(300'000, 'x') + "\"}}";
  writes.reserve(20);
  for (int i = 0; i < 20; ++i)
    writes.push_back(transport->Send(
        {.method = "POST", .target = "/api/v1/namespaces/default/configmaps?dryRun=All", .body = body}));
  for (auto& write : writes) EXPECT_GT(loop.Run(std::move(write)).body.size(), body.size());
}

TEST_F(CurlTransport, SendsALongTokenWhole) {
  client::Endpoint endpoint = oslo.Endpoint();
  endpoint.token.assign(40'000, 'x');
  EXPECT_EQ(Get(endpoint).code, 401);
}

TEST_F(CurlTransport, TrustsOnlyTheEndpointsAuthorityAndName) {
  const auto with = [&](std::string client::Endpoint::* field, const std::string& value) {
    client::Endpoint endpoint = oslo.Endpoint();
    endpoint.*field = value;
    return Get(endpoint);
  };
  EXPECT_THAT(
      with(&client::Endpoint::authority, auth::MakeAuthority("other", FreshValidity()).certificate).body,
      HasSubstr("certificate"));
  EXPECT_EQ(with(&client::Endpoint::authority, "").code, 0);
  EXPECT_EQ(with(&client::Endpoint::tls_server_name, "other.invalid").code, 0);
  EXPECT_TRUE(with(&client::Endpoint::tls_server_name, "localhost").Ok());
  EXPECT_THAT(with(&client::Endpoint::token, "a\r\nImpersonate-User: b").body,
              HasSubstr("control character"));
  EXPECT_THAT(with(&client::Endpoint::server, "not a URL").body, HasSubstr("not a URL"));
}

TEST_F(CurlTransport, ReportsLostRepliesAndNeverRepeatsAWrite) {
  FaultProxy proxy(oslo.Endpoint());
  const auto transport = Connect(proxy.Endpoint());
  const auto write_with = [&](Fault fault) {
    proxy.SetRule([fault](const ProxiedRequest& request) { return request.IsWrite() ? fault : Fault(); });
    // So that the write finds a connection to reuse.
    EXPECT_TRUE(loop.Run(transport->Send({.target = "/api"})).Ok());
    return loop.Run(transport->Send({.method = "DELETE", .target = MapPath("absent"), .timeout = 300ms}));
  };
  EXPECT_EQ(write_with({.action = Fault::Action::kDropReply}).code, 0);
  EXPECT_EQ(write_with({.action = Fault::Action::kCutReply}).code, 0);
  EXPECT_THAT(write_with({.action = Fault::Action::kHang}).body, HasSubstr("timed out"));
  EXPECT_EQ(write_with({.action = Fault::Action::kAnswer, .code = 429, .retry_after_seconds = 7}).retry_after,
            7s);
  EXPECT_EQ(std::ranges::count(proxy.Requests(), "DELETE", &ProxiedRequest::method), 4);
}

TEST_F(CurlTransport, RefusesAReplyPastTheLimit) {
  FaultProxy proxy(oslo.Endpoint());
  proxy.SetRule([](const ProxiedRequest&) {
    return Fault{.action = Fault::Action::kAnswer,
                 .code = 200,
                 .body = std::string(client::Request().max_reply_bytes + 1, 'x')};
  });
  EXPECT_EQ(Get(proxy.Endpoint()).body, "the reply is longer than 64 MiB");
}

class Environment : public MembershipTest {};

TEST_F(Environment, NamesNoProxyForTheCommandOrTheHub) {
  for (const char* name : {"https_proxy", "HTTPS_PROXY", "ALL_PROXY"})
    fed.environment[name] = fmt::format("http://127.0.0.1:{}", FreePort());
  fed.environment["no_proxy"] = fed.environment["NO_PROXY"] = "";
  fed.StopHub();
  fed.StartHub();
  fed.Kubefed({"join", "oslo"});
  ExpectSyncing();
}

}  // namespace
}  // namespace kubefed::e2e
