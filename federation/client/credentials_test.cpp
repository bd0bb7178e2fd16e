#include "federation/client/credentials.h"

#include <gmock/gmock.h>

#include "federation/base/crypto.h"
#include "federation/client/tokens.h"

namespace kubefed::client {
namespace {

api::Json SecretOf(const Endpoint& endpoint) { return api::JsonObject{{"data", CredentialsData(endpoint)}}; }

TEST(Credentials, ComeBackFromTheirSecret) {
  const Endpoint endpoint{.server = "https://a:1",
                          .authority = "roots",
                          .certificate = "c",
                          .key = "k",
                          .tls_server_name = "b",
                          .proxy_url = "socks5://c:2"};
  EXPECT_EQ(EndpointOf({.server = "a:1", .tls_server_name = "b"}, SecretOf(endpoint)), endpoint);
  EXPECT_EQ(EndpointOf({.server = "a"}, SecretOf({.token = "t\r\n"})).token, "t");
}

TEST(Credentials, AreWholeAndNeverSentInTheClear) {
  EXPECT_THROW(std::ignore = EndpointOf({.server = "http://a"}, SecretOf({.token = "t"})), api::StatusError);
  for (const Endpoint& half :
       {Endpoint{.authority = "roots"}, Endpoint{.certificate = "c"}, Endpoint{.token = "t", .key = "k"}})
    EXPECT_THROW(std::ignore = EndpointOf({.server = "a"}, SecretOf(half)), api::StatusError);
}

TEST(TokenClaims, AreReadOnlyFromAnAccountsTokenThatExpires) {
  const auto token = [](const std::string& times) {
    return "a." +
           base::EncodeBase64Url(R"({"kubernetes.io": {"namespace": "n", "serviceaccount": {"name": "s"}})" +
                                 times + "}") +
           ".b";
  };
  const auto claims = ClaimsOf(token(R"(, "iat": 100, "exp": 700)"));
  ASSERT_TRUE(claims);
  EXPECT_EQ(claims->ns + claims->account, "ns");
  EXPECT_EQ(claims->expires - claims->issued, std::chrono::minutes(10));
  for (const std::string& other :
       {token(""), std::string(), std::string("static"), std::string("a.b"), std::string("..")})
    EXPECT_FALSE(ClaimsOf(other)) << other;
}

}  // namespace
}  // namespace kubefed::client
