#include "e2e/harness/http_peer.h"

#include <array>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>

#include "e2e/harness/tls.h"

namespace kubefed::e2e {
namespace {

namespace http = boost::beast::http;

// Serves with the harness's certificate. Upstream it verifies nothing: that is a loopback server of ours.
SSL_CTX* Context() {
  static SSL_CTX* const kContext = [] {
    SSL_CTX* context = SSL_CTX_new(TLS_method());
    SSL_CTX_use_certificate_chain_file(context, Tls().certificate_file.c_str());
    SSL_CTX_use_PrivateKey_file(context, Tls().key_file.c_str(), SSL_FILETYPE_PEM);
    return context;
  }();
  return kContext;
}

void UseCertificate(SSL* tls, const std::string& pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(
      PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), X509_free);
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(text.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  SSL_use_cert_and_key(tls, certificate.get(), key.get(), nullptr, 1);
}

std::string HeaderLines(const http::fields& fields) {
  std::string lines;
  for (const auto& field : fields) {
    if (field.name() != http::field::content_length && field.name() != http::field::transfer_encoding)
      lines.append(field.name_string()).append(": ").append(field.value()).append("\r\n");
  }
  return lines;
}

}  // namespace

struct HttpPeer::State {
  void Receive(const Idle& idle) {
    std::array<char, 16384> block{};
    for (;;) {
      ERR_clear_error();
      const int size = SSL_read(tls.get(), block.data(), block.size());
      if (size > 0) return void(unread.append(block.data(), size));
      if (SSL_get_error(tls.get(), size) != SSL_ERROR_WANT_READ) throw Closed();
      idle();
    }
  }

  // Gives the parser what has come, waiting for more if that is of no use to it.
  template <typename Parser>
  void Feed(Parser& parser, const Idle& idle) {
    boost::system::error_code error;
    const size_t size =
        unread.empty() ? 0 : parser.put(boost::asio::const_buffer(unread.data(), unread.size()), error);
    if (error && error != http::error::need_more) throw Closed();
    unread.erase(0, size);
    if (size == 0) Receive(idle);
  }

  template <typename Parser>
  static void Prepare(Parser& parser) {
    parser.eager(true);
    parser.body_limit(std::numeric_limits<uint64_t>::max());
  }

  Descriptor socket;
  std::unique_ptr<SSL, void (*)(SSL*)> tls{SSL_new(Context()), SSL_free};
  std::string unread;
  std::optional<http::response_parser<http::string_body>> reply;
};

HttpPeer::HttpPeer(Descriptor socket, bool server) : state_(std::make_unique<State>(std::move(socket))) {
  const int descriptor = state_->socket.Get();
  const int on = 1;
  const timeval moment{.tv_usec = 20'000};
  const timeval stuck{.tv_sec = 10};
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &moment, sizeof moment);
  setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &stuck, sizeof stuck);
  SSL_set_fd(state_->tls.get(), descriptor);
  (server ? SSL_set_accept_state : SSL_set_connect_state)(state_->tls.get());
}

HttpPeer::HttpPeer(HttpPeer&&) noexcept = default;
HttpPeer::~HttpPeer() = default;

HttpPeer HttpPeer::Accept(Descriptor socket) { return {std::move(socket), true}; }

HttpPeer HttpPeer::Connect(const client::Endpoint& server, const Idle& idle) {
  Descriptor socket = TcpSocket();
  if (!OnLoopback(connect, socket, PortOf(server.server))) throw Closed();
  HttpPeer peer(std::move(socket), false);
  SSL* tls = peer.state_->tls.get();
  if (!server.certificate.empty()) UseCertificate(tls, server.certificate + server.key);
  for (int result = 0; (result = SSL_do_handshake(tls)) != 1; idle()) {
    if (SSL_get_error(tls, result) != SSL_ERROR_WANT_READ) throw Closed();
  }
  return peer;
}

HttpPeer::Request HttpPeer::ReadRequest(const Idle& idle) {
  http::request_parser<http::string_body> parser;
  State::Prepare(parser);
  while (!parser.is_done()) state_->Feed(parser, idle);
  auto& message = parser.get();
  return {message.method_string(), message.target(), HeaderLines(message), std::move(message.body())};
}

void HttpPeer::WriteRequest(const Request& request) {
  Write(fmt::format("{} {} HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n{}", request.method, request.target,
                    request.headers, request.body.size(), request.body));
}

HttpPeer::Piece HttpPeer::ReadReply(const Idle& idle) {
  auto& parser = state_->reply;
  if (!parser || parser->is_done()) State::Prepare(parser.emplace());
  do {
    state_->Feed(*parser, idle);
  } while (!parser->is_header_done());
  auto& message = parser->get();
  return {static_cast<int>(message.result_int()), HeaderLines(message), std::exchange(message.body(), {}),
          parser->is_done()};
}

void HttpPeer::Write(std::string_view bytes) {
  if (SSL_write(state_->tls.get(), bytes.data(), static_cast<int>(bytes.size())) <= 0) throw Closed();
}

bool HttpPeer::HungUp() const {
  pollfd event{state_->socket.Get(), POLLRDHUP};
  return poll(&event, 1, 0) > 0;
}

}  // namespace kubefed::e2e
