#include "kubefed/dashboard/loopback_server.h"

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <fmt/core.h>

namespace kubefed::cli {
namespace {

namespace http = boost::beast::http;
using boost::asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

constexpr size_t kMostConnections = 200;
// A browser sends every local site's cookies.
constexpr uint32_t kMaxHeaderBytes = 64 * 1024;

// A pending operation shares it, since Asio may use it after the Task was cancelled.
struct Exchange {
  explicit Exchange(tcp::socket accepted) : socket(std::move(accepted)) {
    parser.header_limit(kMaxHeaderBytes);
  }

  tcp::socket socket;
  boost::beast::flat_buffer input;
  http::request_parser<http::empty_body> parser;
  http::response<http::string_body> reply;
};

tcp::acceptor Listen(base::EventLoop& loop, uint16_t port) {
  try {
    return {loop.Io(), {boost::asio::ip::address_v4::loopback(), port}};
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error(fmt::format("cannot listen on 127.0.0.1:{}: {}", port, error.code().message()));
  }
}

}  // namespace

class LoopbackServer::Listener {
 public:
  Listener(base::EventLoop& loop, uint16_t port, Handler handler)
      : loop_(loop), handler_(std::move(handler)), acceptor_(Listen(loop, port)) {
    tasks_.Spawn(Accept());
  }

  [[nodiscard]] uint16_t Port() const { return acceptor_.local_endpoint().port(); }

 private:
  base::Task<> Accept() {
    for (;;) {
      base::Completion<std::shared_ptr<Exchange>> accepted;
      acceptor_.async_accept([wake = accepted.Callback()](error_code error, tcp::socket socket) {
        wake(error ? nullptr : std::make_shared<Exchange>(std::move(socket)));
      });
      const std::shared_ptr<Exchange> exchange = co_await accepted;
      if (!exchange) {
        co_await loop_.Sleep(100ms);
      } else if (tasks_.Running() <= kMostConnections) {
        tasks_.Spawn(Serve(exchange));
      }
    }
  }

  base::Task<> CloseWhenOverdue(Exchange& exchange) {
    co_await loop_.Sleep(1min);
    exchange.socket.close();
  }

  base::Task<> Serve(std::shared_ptr<Exchange> exchange) {
    const base::Task<> deadline = CloseWhenOverdue(*exchange);
    base::Completion<bool> read;
    http::async_read(exchange->socket, exchange->input, exchange->parser,
                     [exchange, wake = read.Callback()](error_code error, size_t) { wake(!error); });
    const bool whole = co_await read;
    if (!whole) co_return;

    const auto& header = exchange->parser.get();
    BrowserRequest request{.method = header.method_string(),
                           .target = header.target(),
                           .host = header[http::field::host],
                           .authorization = header[http::field::authorization],
                           .fetch_site = header["Sec-Fetch-Site"]};
    server::Response response = co_await handler_(std::move(request));
    auto& reply = exchange->reply;
    reply.result(response.code);
    reply.set(http::field::content_type, response.content_type);
    for (const auto& [name, value] : response.headers) reply.set(name, value);
    reply.keep_alive(false);
    reply.body() = std::move(response.body);
    reply.prepare_payload();
    base::Completion<> written;
    http::async_write(exchange->socket, reply,
                      [exchange, wake = written.Callback()](error_code, size_t) { wake(); });
    co_await written;
  }

  base::EventLoop& loop_;
  Handler handler_;
  tcp::acceptor acceptor_;
  base::TaskGroup tasks_;
};

LoopbackServer::LoopbackServer(base::EventLoop& loop, uint16_t port, Handler handler)
    : listener_(std::make_unique<Listener>(loop, port, std::move(handler))) {}
LoopbackServer::~LoopbackServer() = default;

uint16_t LoopbackServer::Port() const { return listener_->Port(); }

}  // namespace kubefed::cli
