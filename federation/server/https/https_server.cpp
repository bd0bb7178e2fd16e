#include "federation/server/https/https_server.h"

#include <set>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/core.h>

#include "federation/base/log.h"
#include "federation/server/http/body_budget.h"
#include "federation/server/http/tls.h"

namespace kubefed::server {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using Parser = http::request_parser<http::string_body>;
using namespace std::chrono_literals;

constexpr uint32_t kMaxHeaderBytes = 64 * 1024;
constexpr size_t kReadBytes = size_t{16} * 1024;
constexpr base::Duration kLinger = 2s;
constexpr base::Duration kDrainTimeout = 5s;

// One client's TLS stream. Each operation says whether it worked. A pending one shares ownership, since
// Asio uses the stream and the buffers until it ends, which may be after its Task was cancelled.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, asio::ssl::context& context) : stream_(std::move(socket), context) {}

  base::Task<bool> Handshake() {
    base::Completion<bool> done;
    stream_.async_handshake(
        asio::ssl::stream_base::server,
        [self = shared_from_this(), wake = done.Callback()](error_code error) { wake(!error); });
    co_return co_await done;
  }

  // Adds to `input`.
  base::Task<bool> Read() {
    base::Completion<bool> done;
    stream_.async_read_some(input.prepare(kReadBytes), [self = shared_from_this(), wake = done.Callback()](
                                                           error_code error, size_t count) {
      self->input.commit(count);
      wake(!error);
    });
    co_return co_await done;
  }

  base::Task<bool> Write(std::string bytes) {
    base::Completion<bool> done;
    output_ = std::move(bytes);
    asio::async_write(stream_, asio::buffer(output_),
                      [self = shared_from_this(), wake = done.Callback()](error_code error, size_t) {
                        std::string().swap(self->output_);
                        wake(!error);
                      });
    co_return co_await done;
  }

  // Ignores what the client sends, until either side closes.
  base::Task<> AwaitClose() {
    for (bool open = true; open;) {
      input.clear();
      open = co_await Read();
    }
  }

  void Close() {
    error_code ignored;
    std::ignore = stream_.next_layer().close(ignored);
  }

  [[nodiscard]] std::optional<Peer> Client() { return PeerOf(stream_.native_handle()); }

  boost::beast::flat_buffer input;
  base::Instant deadline;
  std::string user;  // Of its latest request. Empty: nobody.
  bool idle = true;  // It has no request under way.

 private:
  asio::ssl::stream<tcp::socket> stream_;
  std::string output_;
};

api::StatusError Unreadable(error_code error) {
  if (error == http::error::body_limit) return BodyTooLarge();
  if (error == http::error::header_limit)
    return api::Failure(431, "BadRequest",
                        fmt::format("the header is over the limit of {} bytes", kMaxHeaderBytes));
  return api::BadRequest("not an HTTP request: " + error.message());
}

// Reads the header, or once that is done, the body. False if the connection ended. Throws StatusError.
base::Task<bool> ReadPart(Connection& connection, Parser& parser) {
  const bool header = !parser.is_header_done();
  while (header ? !parser.is_header_done() : !parser.is_done()) {
    error_code error = http::error::need_more;
    if (connection.input.size() > 0) connection.input.consume(parser.put(connection.input.data(), error));
    if (!error) continue;
    if (error != http::error::need_more) throw Unreadable(error);
    // The parser does not bound a chunk's header or the trailer.
    if (connection.input.size() > kMaxHeaderBytes) throw Unreadable(http::error::header_limit);
    const bool read = co_await connection.Read();
    if (!read) co_return false;
  }
  co_return true;
}

Request ToRequest(const Parser::value_type& header) {
  constexpr std::string_view kBearer = "Bearer ";
  Request request = {.method = header.method_string(),
                     .target = header.target(),
                     .content_type = header[http::field::content_type],
                     .accept = header[http::field::accept],
                     .user_agent = header[http::field::user_agent],
                     .if_none_match = header[http::field::if_none_match],
                     .kubectl_command = header["Kubectl-Command"]};
  const auto authorization = header[http::field::authorization];
  if (boost::beast::iequals(authorization.substr(0, kBearer.size()), kBearer))
    request.bearer_token = authorization.substr(kBearer.size());
  auth::User other = {.name = header["Impersonate-User"]};
  const auto groups = header.equal_range("Impersonate-Group");
  for (auto group = groups.first; group != groups.second; ++group) other.groups.emplace_back(group->value());
  if (!other.name.empty() || !other.groups.empty()) request.impersonate = std::move(other);
  return request;
}

// In one string, so that a small reply is one TLS record and one system call.
std::string Frame(Response& response, bool keep_alive, bool with_body) {
  const std::string_view reason = http::obsolete_reason(http::int_to_status(response.code));
  std::string text = fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nCache-Control: no-cache, private\r\n",
                                 response.code, reason, response.content_type);
  for (const auto& [name, value] : response.headers) text += fmt::format("{}: {}\r\n", name, value);
  if (!keep_alive) text += "Connection: close\r\n";
  if (response.stream) return text + "Transfer-Encoding: chunked\r\n\r\n";
  text += fmt::format("Content-Length: {}\r\n\r\n", response.body.size());
  if (with_body) text += std::exchange(response.body, {});
  return text;
}

tcp::acceptor Listen(asio::io_context& io, const HttpsOptions& options) {
  try {
    const auto found =
        tcp::resolver(io).resolve(options.host, std::to_string(options.port), tcp::resolver::passive);
    return {io, found.begin()->endpoint()};
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error(
        fmt::format("cannot listen on {}:{}: {}", options.host, options.port, error.code().message()));
  }
}

}  // namespace

class HttpsServer::Listener {
 public:
  Listener(base::EventLoop& loop, Api& api, HttpsOptions options)
      : loop_(loop), api_(api), options_(std::move(options)), acceptor_(Listen(loop.Io(), options_)) {
    TrustClients(context_.native_handle(), options_.authority);
    RenewCertificate();
    tasks_.Spawn(Accept());
  }

  ~Listener() {
    for (const auto& connection : connections_) connection->Close();
  }

  [[nodiscard]] uint16_t Port() const { return acceptor_.local_endpoint().port(); }

  base::Task<> Drain() {
    acceptor_.close();
    api_.Drain();
    for (const auto& connection : connections_) {
      if (connection->idle) connection->Close();
    }
    const base::Instant end = loop_.Now() + kDrainTimeout;
    while (!connections_.empty() && loop_.Now() < end) co_await loop_.Sleep(5ms);
  }

 private:
  void RenewCertificate() {
    const auth::KeyPair pair = options_.issue_certificate();
    UseCertificate(context_.native_handle(), pair);
    renew_at_ = auth::ValidityOf(pair.certificate).RenewAt();
  }

  base::Task<> Accept() {
    while (acceptor_.is_open()) {
      base::Completion<std::shared_ptr<tcp::socket>> accepted;
      acceptor_.async_accept([wake = accepted.Callback()](error_code error, tcp::socket socket) {
        wake(error ? nullptr : std::make_shared<tcp::socket>(std::move(socket)));
      });
      const std::shared_ptr<tcp::socket> socket = co_await accepted;
      if (!socket) {
        // Out of file descriptors, most likely: give some time to free one.
        co_await loop_.Sleep(100ms);
      } else if (connections_.size() < options_.max_connections) {
        tasks_.Spawn(Serve(std::move(*socket)));
      }
    }
  }

  // One timer for all connections spares each request the system calls of its own.
  base::Task<> CloseOverdue() {
    while (!connections_.empty()) {
      co_await loop_.Sleep(std::min<base::Duration>(1s, options_.handshake_timeout));
      const base::Instant now = loop_.Now();
      for (const auto& connection : connections_) {
        if (connection->deadline < now) connection->Close();
      }
    }
  }

  void Allow(Connection& connection, base::Duration time) { connection.deadline = loop_.Now() + time; }

  base::Task<> Serve(tcp::socket socket) {
    std::shared_ptr<Connection> connection;
    try {
      if (loop_.Today() >= renew_at_) {
        // If this fails, the old certificate serves on, and it is tried again.
        renew_at_ = loop_.Today() + 1min;
        RenewCertificate();
      }
      error_code ignored;
      std::ignore = socket.set_option(tcp::no_delay(true), ignored);
      connection = *connections_.insert(std::make_shared<Connection>(std::move(socket), context_)).first;
      if (sweeper_.Done()) sweeper_ = CloseOverdue();
      Allow(*connection, options_.handshake_timeout);
      bool open = co_await connection->Handshake();
      const std::optional<Peer> peer = connection->Client();
      for (bool first = true; open && acceptor_.is_open(); first = false) {
        // Someone who has shown no credential gets no time to sit on a connection.
        Allow(*connection, first && !peer ? options_.handshake_timeout : options_.idle_timeout);
        open = co_await Exchange(*connection, peer);
      }
    } catch (const std::exception& error) {
      base::LogError("a connection failed: {}", error.what());
    }
    if (connection) connection->Close();
    connections_.erase(connection);
  }

  // One request and its reply. Says whether another may follow.
  base::Task<bool> Exchange(Connection& connection, const std::optional<Peer>& peer) {
    Parser parser;
    parser.header_limit(kMaxHeaderBytes);
    parser.body_limit(kMaxBodyBytes);
    connection.idle = true;
    std::optional<Response> response;
    try {
      response = co_await Receive(connection, parser, peer);
    } catch (const api::StatusError& error) {
      response = FailureResponse(error.status);
    }
    if (!response) co_return false;
    if (peer && loop_.Today() >= peer->validity.RenewAt())
      AddWarning(*response,
                 "your client certificate expires at " + base::FormatTime(peer->validity.not_after));

    const bool whole = parser.is_done();
    const bool is_watch = response->stream && response->stream->Waits();
    const bool keep_alive = whole && parser.keep_alive() && !is_watch && response->code != 401;
    const bool with_body = parser.get().method() != http::verb::head;
    bool written = co_await Send(connection, Frame(*response, keep_alive, with_body));
    if (written && is_watch) {
      const base::Task<> pump = SendWatch(connection, *response->stream);
      co_await connection.AwaitClose();
    } else if (written && response->stream && with_body) {
      written = co_await SendPieces(connection, *response->stream);
    } else if (written && !whole) {
      // Closing on unread bytes would reset the connection, and the client could lose the refusal.
      Allow(connection, kLinger);
      co_await connection.AwaitClose();
    }
    co_return written&& keep_alive;
  }

  // None if the connection ended first. Throws StatusError to refuse a request unread.
  base::Task<std::optional<Response>> Receive(Connection& connection, Parser& parser,
                                              const std::optional<Peer>& peer) {
    bool open = co_await ReadPart(connection, parser);
    if (!open) co_return std::nullopt;
    connection.idle = false;
    Request request = ToRequest(parser.get());
    if (peer && loop_.Today() <= peer->validity.not_after) request.user = peer->user;
    const size_t length = parser.chunked() ? kMaxBodyBytes : parser.content_length().value_or(0);
    if (length > kMaxBodyBytes) throw BodyTooLarge();
    if (length > 0 && !api_.Authenticate(request)) co_await api_.RequireCaller(request);
    const std::optional<auth::User> caller = api_.Authenticate(request);
    connection.user = caller ? caller->name : "";
    // Probes go on being answered: a busy hub is not a dead one.
    if (caller && !budget_.Allows(connection.user, length)) throw TooManyRequests();
    const BodyBudget::Reservation reserved(budget_, connection.user, length);
    if (!parser.is_done()) {
      if (parser.get().count(http::field::expect) > 0)
        co_await Send(connection, "HTTP/1.1 100 Continue\r\n\r\n");
      Allow(connection, options_.transfer_timeout);
      open = co_await ReadPart(connection, parser);
      if (!open) co_return std::nullopt;
      request.body = std::move(parser.get().body());
    }
    connection.deadline = base::Instant::max();
    co_return co_await api_.Handle(std::move(request));
  }

  base::Task<bool> Send(Connection& connection, std::string bytes) {
    const BodyBudget::Reservation reserved(budget_, connection.user, bytes.size());
    Allow(connection, options_.transfer_timeout);
    co_return co_await connection.Write(std::move(bytes));
  }

  // A client that does not read runs into Send's deadline, and is dropped.
  base::Task<bool> SendPieces(Connection& connection, Stream& stream) {
    for (;;) {
      connection.deadline = base::Instant::max();
      std::string piece = co_await stream.Next();
      const bool last = piece.empty();
      piece.insert(0, fmt::format("{:x}\r\n", piece.size())).append("\r\n");
      const bool written = co_await Send(connection, std::move(piece));
      if (!written || last) co_return written;
    }
  }

  base::Task<> SendWatch(Connection& connection, Stream& stream) {
    try {
      co_await SendPieces(connection, stream);
    } catch (const std::exception& error) {
      base::LogError("a watch failed: {}", error.what());
    }
    connection.Close();
  }

  base::EventLoop& loop_;
  Api& api_;
  HttpsOptions options_;
  asio::ssl::context context_{asio::ssl::context::tls_server};
  base::WallTime renew_at_;
  tcp::acceptor acceptor_;
  std::set<std::shared_ptr<Connection>> connections_;
  BodyBudget budget_{options_.max_buffered_bytes};
  base::Task<> sweeper_;
  base::TaskGroup tasks_;
};

HttpsServer::HttpsServer(base::EventLoop& loop, Api& api, HttpsOptions options)
    : listener_(std::make_unique<Listener>(loop, api, std::move(options))) {}
HttpsServer::~HttpsServer() = default;

uint16_t HttpsServer::Port() const { return listener_->Port(); }

base::Task<> HttpsServer::Drain() { return listener_->Drain(); }

}  // namespace kubefed::server
