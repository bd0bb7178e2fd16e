#include "federation/client/curl_transport.h"

#include <array>
#include <deque>
#include <map>
#include <set>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fmt/core.h>

#include "federation/client/curl_options.h"

namespace kubefed::client {
namespace {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;

// Over HTTP/1.1 each watch holds one. It also bounds the idle ones, and libcurl counts those in use towards
// that.
constexpr long kMaxConnections = 10'000;
// As many as kube-apiserver allows. libcurl's own limit of 100 would spread the watches over connections that
// the health probe never uses.
constexpr long kMaxStreams = 1000;
constexpr size_t kMaxHttp1Handshakes = 16;
// libcurl cannot send an HTTP/2 ping, as client-go does. But a connection in use carries a health probe about
// every ten seconds, so a silent one is dead or has been sent a GOAWAY.
constexpr auto kHttp2Silence = std::chrono::seconds(25);
// Here a watch has only its own bookmarks, which come once a minute.
constexpr auto kHttp1Silence = std::chrono::seconds(75);

int LocalPortOf(curl_socket_t socket) {
  asio::ip::tcp::endpoint address;
  auto size = static_cast<socklen_t>(address.capacity());
  return getsockname(socket, address.data(), &size) == 0 ? address.port() : 0;
}

class Pool;

// One request, from Send to its reply. It lives in the frame of Send, so cancelling that ends it.
struct Exchange {
  Exchange(Pool& owner, Request sent) : pool(owner), request(std::move(sent)) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  // Suspends until the pool has a result or more data for this exchange.
  auto News() {
    struct Awaiter : std::suspend_always {
      void await_suspend(std::coroutine_handle<> handle) const { *waiter = handle; }
      std::coroutine_handle<>* waiter;
    };
    return Awaiter{{}, &waiter};
  }

  Pool& pool;
  Request request;
  Response response;
  CURL* easy = nullptr;
  CurlList headers{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> curl_error{};
  std::string own_error;  // Why one of our callbacks ended the transfer.
  std::coroutine_handle<> waiter;
  // Tells which connection it is on.
  int local_port = 0;
  bool sent = false;
  bool streaming = false;
  bool unread = false;  // Request::on_data is owed a call.
  bool has_news = false;
  bool finished = false;
};

// A socket of libcurl's, which Asio only watches.
struct Socket {
  Socket(asio::io_context& io, curl_socket_t number) : descriptor(io, number) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { descriptor.release(); }

  asio::posix::stream_descriptor descriptor;
  int wanted = 0;  // Both are CURL_POLL_IN and CURL_POLL_OUT bits.
  int awaited = 0;
  Clock::time_point last_heard = Clock::now();
};

// A multi handle, and so a set of connections. libcurl's callbacks only take notes: coroutines are resumed
// by Dispatch, after libcurl has returned, so that they are free to start and cancel requests.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  Pool(base::EventLoop& loop, const Endpoint& endpoint)
      : loop_(loop), options_(endpoint), timer_(loop.Io()), multi_(NewMulti()) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { curl_multi_cleanup(multi_); }

  base::Task<Response> Send(Request request) {
    Exchange exchange(*this, std::move(request));
    const base::Task<> deadline = Expire(exchange);
    if (exchange.request.fails_when_silent && silence_check_.Done())
      silence_check_ = CloseSilentConnections();
    queued_.push_back(&exchange);
    StartQueued();
    ScheduleNextTurn();
    do {
      co_await exchange.News();
      if (std::exchange(exchange.unread, false))
        exchange.request.on_data(std::exchange(exchange.response.body, {}));
    } while (!exchange.finished || exchange.unread);
    if (!exchange.own_error.empty())
      exchange.response = Response{.body = exchange.own_error, .too_large = exchange.response.too_large};
    co_return std::move(exchange.response);
  }

  void Forget(Exchange& exchange) {
    if (exchange.has_news) std::erase(news_, &exchange);
    if (exchange.finished) return;
    Detach(exchange);
    ScheduleNextTurn();
  }

  void Reconnect() {
    for (Exchange* exchange : std::vector(started_)) Finish(*exchange, "the connection stopped answering");
    // libcurl has no other way to close its idle connections.
    curl_multi_cleanup(multi_);
    sockets_.clear();
    multi_ = NewMulti();
    ScheduleNextTurn();
  }

 private:
  CURLM* NewMulti() {
    CURLM* multi = curl_multi_init();
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, &Pool::OnSocket);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, &Pool::OnTimer);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(multi, CURLMOPT_MAX_TOTAL_CONNECTIONS, kMaxConnections);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, kMaxConnections);
    curl_multi_setopt(multi, CURLMOPT_MAX_CONCURRENT_STREAMS, kMaxStreams);
    return multi;
  }

  // Shutting a socket down makes libcurl fail its requests, and never use it again.
  base::Task<> CloseSilentConnections() {
    for (;;) {
      std::set<int> watched_ports;
      for (const Exchange* exchange : started_) {
        if (exchange->request.fails_when_silent && exchange->sent) watched_ports.insert(exchange->local_port);
      }
      const auto limit = speaks_http1_ ? kHttp1Silence : kHttp2Silence;
      Clock::duration pause = limit;
      for (const auto& [number, socket] : sockets_) {
        if (!watched_ports.contains(LocalPortOf(number))) continue;
        const Clock::duration left = socket->last_heard + limit - Clock::now();
        if (left > Clock::duration::zero()) {
          pause = std::min(pause, left);
        } else {
          shutdown(number, SHUT_RDWR);
        }
      }
      co_await loop_.Sleep(
          std::max<base::Duration>(std::chrono::ceil<base::Duration>(pause), std::chrono::seconds(1)));
    }
  }

  [[nodiscard]] bool MayStartAnother() const {
    return !queued_.empty() && connecting_.size() < (speaks_http1_ ? kMaxHttp1Handshakes : 1);
  }

  base::Task<> Expire(Exchange& exchange) {
    co_await loop_.Sleep(exchange.request.timeout);
    if (exchange.finished) co_return;
    const std::chrono::duration<double> waited = exchange.request.timeout;
    Finish(exchange, fmt::format("timed out after {:.3g} s", waited.count()));
    ScheduleNextTurn();
  }

  // Over HTTP/2, one exchange at a time looks for a connection. Left to itself, libcurl answers a burst that
  // overflows one HTTP/2 connection by opening another for each request.
  void StartQueued() {
    while (MayStartAnother()) {
      Exchange& exchange = *queued_.front();
      queued_.pop_front();
      Start(exchange);
    }
  }

  void Start(Exchange& exchange) {
    if (!options_.Problem().empty()) return Finish(exchange, options_.Problem());
    CURL* easy = exchange.easy = curl_easy_init();
    exchange.headers = options_.Apply(easy, exchange.request);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, &exchange);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, exchange.curl_error.data());
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, &Pool::OnConnected);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, &exchange);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, &Pool::OnHeader);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, &exchange);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &Pool::OnBody);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &exchange);
    if (const CURLMcode code = curl_multi_add_handle(multi_, easy); code != CURLM_OK)
      return Finish(exchange, curl_multi_strerror(code));
    connecting_.push_back(&exchange);
    started_.push_back(&exchange);
    Drive(CURL_SOCKET_TIMEOUT, 0);
  }

  void Drive(curl_socket_t socket, int events) {
    if (socket == CURL_SOCKET_TIMEOUT) due_ = kNever;
    int count = 0;
    curl_multi_socket_action(multi_, socket, events, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      Exchange* exchange = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &exchange);
      Conclude(*exchange, message->data.result);
    }
  }

  void Conclude(Exchange& exchange, CURLcode result) {
    if (result == CURLE_OK) {
      curl_off_t seconds = 0;
      curl_easy_getinfo(exchange.easy, CURLINFO_RETRY_AFTER, &seconds);
      constexpr curl_off_t kLongestWait = 3600;
      exchange.response.retry_after = std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, kLongestWait));
      return Finish(exchange, {});
    }
    std::string error = exchange.own_error;
    if (error.empty())
      error = exchange.curl_error[0] ? exchange.curl_error.data() : curl_easy_strerror(result);
    // Those that waited for this connection would only fail in turn.
    if (std::ranges::contains(connecting_, &exchange) && result != CURLE_URL_MALFORMAT)
      for (Exchange* waiting : std::exchange(queued_, {})) Finish(*waiting, error);
    Finish(exchange, error);
  }

  void Finish(Exchange& exchange, std::string error) {
    Detach(exchange);
    exchange.own_error = std::move(error);
    exchange.finished = true;
    Announce(exchange);
  }

  void Detach(Exchange& exchange) {
    std::erase(connecting_, &exchange);
    std::erase(started_, &exchange);
    if (exchange.easy == nullptr) {
      std::erase(queued_, &exchange);
      return;
    }
    curl_multi_remove_handle(multi_, exchange.easy);
    curl_easy_cleanup(std::exchange(exchange.easy, nullptr));
  }

  void Announce(Exchange& exchange) {
    if (!std::exchange(exchange.has_news, true)) news_.push_back(&exchange);
  }

  // Call it only from the loop, holding a reference to the pool: a coroutine may destroy the Transport.
  void Dispatch() {
    StartQueued();
    // Later results wait for the next turn, so that a caller that retries at once cannot starve the loop.
    for (size_t count = news_.size(); count > 0 && !news_.empty(); --count) {
      Exchange& exchange = *news_.front();
      news_.pop_front();
      exchange.has_news = false;
      exchange.waiter.resume();
    }
    ScheduleNextTurn();
  }

  // The timer only ever moves closer. Waking early is harmless, and saves a system call per request.
  void ScheduleNextTurn() {
    const bool work_waits = !news_.empty() || MayStartAnother();
    const Clock::time_point next = work_waits ? Clock::time_point() : due_;
    if (next >= armed_for_) return;
    armed_for_ = next;
    timer_.expires_at(next);
    timer_.async_wait([weak = weak_from_this()](const boost::system::error_code& cancelled) {
      const auto self = weak.lock();
      if (cancelled || !self) return;
      self->armed_for_ = kNever;
      if (self->due_ <= Clock::now()) self->Drive(CURL_SOCKET_TIMEOUT, 0);
      self->Dispatch();
    });
  }

  void Watch(const std::shared_ptr<Socket>& socket) {
    for (const int direction : {CURL_POLL_IN, CURL_POLL_OUT}) {
      if ((socket->wanted & ~socket->awaited & direction) == 0) continue;
      socket->awaited |= direction;
      const auto type = direction == CURL_POLL_IN ? asio::posix::descriptor_base::wait_read
                                                  : asio::posix::descriptor_base::wait_write;
      socket->descriptor.async_wait(
          type, [this, weak = std::weak_ptr(socket), direction](const boost::system::error_code&) {
            // The pool owns its sockets, so it is alive if this one is.
            if (!weak.expired()) OnReady(weak, direction);
          });
    }
  }

  void OnReady(const std::weak_ptr<Socket>& weak, int direction) {
    const auto self = shared_from_this();
    // Not a reference that owns: libcurl may close this socket and open another under the same number.
    Socket* socket = weak.lock().get();
    socket->awaited &= ~direction;
    if ((socket->wanted & direction) == 0) return;
    if (direction == CURL_POLL_IN) socket->last_heard = Clock::now();
    Drive(socket->descriptor.native_handle(), direction == CURL_POLL_IN ? CURL_CSELECT_IN : CURL_CSELECT_OUT);
    if (const auto still_open = weak.lock()) Watch(still_open);
    Dispatch();
  }

  static int OnSocket(CURL* /*easy*/, curl_socket_t number, int wanted, void* data, void* /*socket_data*/) {
    Pool& pool = *static_cast<Pool*>(data);
    if (wanted == CURL_POLL_REMOVE) {
      pool.sockets_.erase(number);
      return 0;
    }
    auto& socket = pool.sockets_[number];
    if (!socket) socket = std::make_shared<Socket>(pool.loop_.Io(), number);
    socket->wanted = wanted;
    pool.Watch(socket);
    return 0;
  }

  static int OnTimer(CURLM* /*multi*/, long milliseconds, void* data) {
    static_cast<Pool*>(data)->due_ =
        milliseconds < 0 ? kNever : Clock::now() + std::chrono::milliseconds(milliseconds);
    return 0;
  }

  static int OnConnected(void* data, char* /*remote*/, char* /*local*/, int /*remote_port*/, int local_port) {
    Exchange& exchange = *static_cast<Exchange*>(data);
    std::erase(exchange.pool.connecting_, &exchange);
    exchange.local_port = local_port;
    // libcurl sends a request again if a reused connection dies, though a write may have arrived.
    if (!std::exchange(exchange.sent, true) || exchange.request.method == "GET") return CURL_PREREQFUNC_OK;
    exchange.own_error = "the connection closed before the reply came";
    return CURL_PREREQFUNC_ABORT;
  }

  static size_t OnHeader(char* bytes, size_t /*one*/, size_t size, void* data) {
    Exchange& exchange = *static_cast<Exchange*>(data);
    const std::string_view line(bytes, size);
    if (line != "\r\n" && line != "\n") return size;
    long code = 0;
    curl_easy_getinfo(exchange.easy, CURLINFO_RESPONSE_CODE, &code);
    exchange.response.code = static_cast<int>(code);
    long version = 0;
    curl_easy_getinfo(exchange.easy, CURLINFO_HTTP_VERSION, &version);
    exchange.pool.speaks_http1_ = version < CURL_HTTP_VERSION_2_0;
    exchange.streaming = exchange.response.Ok() && exchange.request.on_data;
    exchange.pool.NoteData(exchange);
    return size;
  }

  static size_t OnBody(char* bytes, size_t /*one*/, size_t size, void* data) {
    Exchange& exchange = *static_cast<Exchange*>(data);
    if (exchange.response.body.size() + size > exchange.request.max_reply_bytes) {
      exchange.own_error =
          fmt::format("the reply is longer than {} MiB", exchange.request.max_reply_bytes >> 20U);
      exchange.response.too_large = true;
      return CURL_WRITEFUNC_ERROR;
    }
    exchange.response.body.append(bytes, size);
    exchange.pool.NoteData(exchange);
    return size;
  }

  void NoteData(Exchange& exchange) {
    if (!exchange.streaming) return;
    exchange.unread = true;
    Announce(exchange);
  }

  static constexpr Clock::time_point kNever = Clock::time_point::max();

  base::EventLoop& loop_;
  CurlOptions options_;
  asio::steady_timer timer_;
  Clock::time_point due_ = kNever;  // When libcurl wants to run.
  Clock::time_point armed_for_ = kNever;
  std::map<curl_socket_t, std::shared_ptr<Socket>> sockets_;
  std::deque<Exchange*> queued_;
  // Those that libcurl has, and of those, the ones that have no connection yet.
  std::vector<Exchange*> started_;
  std::vector<Exchange*> connecting_;
  bool speaks_http1_ = false;
  std::deque<Exchange*> news_;
  CURLM* multi_;
  base::Task<> silence_check_;
};

// NOLINTNEXTLINE(bugprone-exception-escape): arming a timer throws only when memory runs out.
Exchange::~Exchange() { pool.Forget(*this); }

class CurlTransport final : public Transport {
 public:
  CurlTransport(base::EventLoop& loop, const Endpoint& endpoint)
      : pool_(std::make_shared<Pool>(loop, endpoint)) {}

  base::Task<Response> Send(Request request) override { return pool_->Send(std::move(request)); }
  void Reconnect() override { pool_->Reconnect(); }

 private:
  std::shared_ptr<Pool> pool_;
};

}  // namespace

Connector CurlConnector(base::EventLoop& loop) {
  [[maybe_unused]] static const CURLcode kInitialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  return [&loop](const Endpoint& endpoint) { return std::make_unique<CurlTransport>(loop, endpoint); };
}

}  // namespace kubefed::client
