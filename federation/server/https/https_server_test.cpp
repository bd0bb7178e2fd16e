#include "federation/server/https/https_server.h"

#include <csignal>
#include <thread>

#include <gmock/gmock.h>
#include <openssl/ssl.h>

#include "federation/server/http/tls.h"
#include "federation/store/memory_store.h"

namespace kubefed::server {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr std::string_view kMaps = "/api/v1/namespaces/default/configmaps";

// Blocking, and knows nothing of HTTP.
class RawClient {
 public:
  RawClient(uint16_t port, const std::optional<auth::KeyPair>& identity) {
    if (identity) UseCertificate(context_.get(), *identity);
    stream_.reset(BIO_new_ssl_connect(context_.get()));
    BIO_set_conn_hostname(stream_.get(), ("127.0.0.1:" + std::to_string(port)).c_str());
    connected = BIO_do_connect(stream_.get()) == 1;
  }

  void Write(std::string_view bytes) {
    BIO_write(stream_.get(), bytes.data(), static_cast<int>(bytes.size()));
  }
  // Or until the server closes.
  std::string ReadUntil(std::string_view mark = "the end") {
    std::string text;
    std::array<char, 16384> buffer{};
    while (!text.ends_with(mark)) {
      const int count = BIO_read(stream_.get(), buffer.data(), buffer.size());
      if (count <= 0) break;
      text.append(buffer.data(), count);
    }
    return text;
  }
  std::string Ask(std::string_view request, std::string_view mark = "}") {
    Write(request);
    return ReadUntil(mark);
  }

  bool connected = false;

 private:
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  std::unique_ptr<BIO, decltype(&BIO_free_all)> stream_{nullptr, BIO_free_all};
};

std::string Head(std::string_view method, std::string_view target, std::string_view fields = "") {
  return std::string(method).append(" ").append(target).append(" HTTP/1.1\r\n").append(fields).append("\r\n");
}

std::string Length(size_t bytes) { return "Content-Length: " + std::to_string(bytes) + "\r\n"; }

class Https : public testing::Test {
 protected:
  Https() {
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    loop.Run(registry.Open());
  }

  // Runs `client` on a thread of its own, while this one serves.
  void Serve(const std::function<void()>& client) {
    HttpsServer https(loop, api, options);
    port = https.Port();
    base::Completion<> done;
    const std::jthread thread([&, wake = done.Callback()] {
      client();
      loop.Post(wake);
    });
    loop.Run(Await(done));
    loop.Run(https.Drain());
  }
  static base::Task<> Await(base::Completion<>& done) { co_await done; }

  RawClient Connect() { return {port, Admin(authority, day)}; }
  static auth::KeyPair Admin(const auth::KeyPair& signer, auth::Validity validity) {
    return auth::IssueClientCertificate(signer, "admin", {"other", "system:masters"}, validity);
  }

  base::EventLoop loop;
  store::MemoryStore store{loop};
  registry::Registry registry{store, loop};
  Api api{registry, loop};
  const base::WallTime now = loop.Today();
  const auth::Validity day = auth::Validity::For(now, 24h);
  const auth::KeyPair authority = auth::MakeAuthority("test", day);
  HttpsOptions options = {.authority = authority.certificate, .issue_certificate = [this] {
                            return auth::IssueServerCertificate(authority, {"127.0.0.1"}, day);
                          }};
  uint16_t port = 0;
};

TEST_F(Https, BelievesOnlyACurrentClientCertificateOfItsAuthority) {
  Serve([&] {
    const auto list = [&](const std::optional<auth::KeyPair>& pair) {
      return RawClient(port, pair).Ask(Head("GET", kMaps));
    };
    EXPECT_THAT(list(Admin(authority, day)),
                testing::AllOf(StartsWith("HTTP/1.1 200"), Not(HasSubstr("Warning"))));
    EXPECT_THAT(list(Admin(authority, {now - 9h, now + 1h})),
                HasSubstr("Warning: 299 - \"your client certificate expires"));
    EXPECT_THAT(list(std::nullopt), StartsWith("HTTP/1.1 401"));
    EXPECT_THAT(list(Admin(auth::MakeAuthority("test", day), day)), StartsWith("HTTP/1.1 401"));
    EXPECT_THAT(list(Admin(authority, {now - 2h, now - 1h})), StartsWith("HTTP/1.1 401"));
    EXPECT_THAT(list(options.issue_certificate()), StartsWith("HTTP/1.1 401"));
  });
}

TEST_F(Https, RenewsItsCertificateWhileServing) {
  int issued = 0;
  options.issue_certificate = [&] {
    return auth::IssueServerCertificate(authority, {"127.0.0.1"},
                                        ++issued == 1 ? auth::Validity{now - 9h, now + 1h} : day);
  };
  Serve([&] {
    for (int i = 0; i < 2; ++i) EXPECT_THAT(Connect().Ask(Head("GET", kMaps)), StartsWith("HTTP/1.1 200"));
  });
  EXPECT_EQ(issued, 2);
}

TEST_F(Https, AnswersAProbesHeadWithNoBody) {
  Serve([&] {
    RawClient client(port, std::nullopt);
    client.Write(Head("HEAD", "/healthz") + Head("HEAD", kMaps) +
                 Head("GET", "/healthz", "Connection: close\r\n"));
    EXPECT_THAT(client.ReadUntil(),
                testing::AllOf(StartsWith("HTTP/1.1 200"), HasSubstr("Content-Length: 2\r\n\r\nHTTP/1.1 405"),
                               HasSubstr("\r\n\r\nHTTP/1.1 200"), testing::EndsWith("\r\n\r\nok")));
  });
}

TEST_F(Https, ReadsChunkedAndPipelinedRequests) {
  Serve([&] {
    RawClient client = Connect();
    EXPECT_THAT(
        client.Ask(Head("POST", kMaps, "Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n"), "\r\n\r\n"),
        StartsWith("HTTP/1.1 100"));
    client.Write("c\r\n{\"metadata\":\r\nd\r\n{\"name\":\"a\"}}\r\n0\r\n\r\n" +
                 Head("GET", kMaps, "Connection: close\r\n"));
    EXPECT_THAT(client.ReadUntil(), testing::AllOf(StartsWith("HTTP/1.1 201"), HasSubstr("ConfigMapList")));
  });
}

TEST_F(Https, RefusesWhatIsPastALimitWithoutReadingIt) {
  options.max_buffered_bytes = kMaxBodyBytes;
  Serve([&] {
    const std::string chunked = Head("POST", kMaps, "Transfer-Encoding: chunked\r\n");
    EXPECT_THAT(Connect().Ask(Head("POST", kMaps, Length(kMaxBodyBytes + 1))), StartsWith("HTTP/1.1 413"));
    EXPECT_THAT(Connect().Ask(chunked + "400000\r\n"), StartsWith("HTTP/1.1 413"));
    EXPECT_THAT(Connect().Ask(chunked + "1;" + std::string(100'000, 'x')), StartsWith("HTTP/1.1 431"));
    EXPECT_THAT(Connect().Ask(Head("GET", "/" + std::string(100'000, 'x'))), StartsWith("HTTP/1.1 431"));
    EXPECT_THAT(Connect().Ask("hello\r\n\r\n"), StartsWith("HTTP/1.1 400"));
    EXPECT_THAT(RawClient(port, std::nullopt).Ask(Head("POST", kMaps, Length(9))),
                StartsWith("HTTP/1.1 401"));

    RawClient slow = Connect();
    slow.Ask(Head("POST", kMaps, Length(kMaxBodyBytes) + "Expect: 100-continue\r\n"), "\r\n\r\n");
    EXPECT_THAT(Connect().Ask(Head("POST", kMaps, Length(9))),
                testing::AllOf(StartsWith("HTTP/1.1 429"), HasSubstr("Retry-After: 1")));
    RawClient other_user(port, auth::IssueClientCertificate(authority, "other", {"system:masters"}, day));
    const std::string map = R"({"metadata":{"name":"a"}})";
    EXPECT_THAT(other_user.Ask(Head("POST", kMaps, Length(map.size())) + map), StartsWith("HTTP/1.1 201"));
  });
}

TEST_F(Https, AListThatIsNotReadHoldsNoneOfTheBodyBudget) {
  options.max_buffered_bytes = kMaxBodyBytes;
  options.transfer_timeout = 2s;
  Serve([&] {
    RawClient writer = Connect();
    const std::string map =
        R"({"metadata":{"generateName":"m"},"data":{"k":")" + std::string(1'000'000, 'x') + "\"}}";
    const auto create = [&] {
      return writer.Ask(Head("POST", kMaps, Length(map.size())) + map, "}}").substr(0, 12);
    };
    for (int i = 0; i < 12; ++i) create();
    RawClient stalled = Connect();
    stalled.Write(Head("GET", kMaps));
    std::this_thread::sleep_for(300ms);
    EXPECT_EQ(create(), "HTTP/1.1 201");
  });
}

TEST_F(Https, ClosesIdleSlowAndSurplusConnections) {
  options.max_connections = 2;
  options.handshake_timeout = options.idle_timeout = options.transfer_timeout = 500ms;
  Serve([&] {
    RawClient idle = Connect();
    RawClient slow = Connect();
    slow.Write(Head("POST", kMaps, Length(9)) + "{");
    EXPECT_FALSE(Connect().connected);
    EXPECT_EQ(idle.ReadUntil(), "");
    EXPECT_EQ(slow.ReadUntil(), "");
    EXPECT_TRUE(Connect().connected);
  });
}

TEST_F(Https, DropsAWatcherThatDoesNotReadAndKeepsAQuietOne) {
  options.handshake_timeout = options.transfer_timeout = 500ms;
  Serve([&] {
    RawClient quiet = Connect();
    quiet.Ask(Head("GET", "/api/v1/secrets?watch=1"), "\r\n\r\n");
    RawClient writer = Connect();
    // More than the kernel's buffers hold.
    for (int i = 0; i < 12; ++i) {
      const std::string map =
          R"({"metadata":{"generateName":"m"},"data":{"k":")" + std::string(1'000'000, 'x') + "\"}}";
      writer.Ask(Head("POST", kMaps, Length(map.size())) + map, "x\"}}");
    }
    RawClient deaf = Connect();
    deaf.Write(Head("GET", std::string(kMaps) + "?watch=1"));
    std::this_thread::sleep_for(1500ms);
    EXPECT_LT(deaf.ReadUntil().size(), 12'000'000);
    const std::string secret = R"({"metadata":{"name":"s"}})";
    writer.Ask(Head("POST", "/api/v1/namespaces/default/secrets", Length(secret.size())) + secret);
    EXPECT_THAT(quiet.ReadUntil("\n\r\n"), HasSubstr("ADDED"));
  });
}

}  // namespace
}  // namespace kubefed::server
