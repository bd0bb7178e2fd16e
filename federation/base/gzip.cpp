#include "federation/base/gzip.h"

#include <array>
#include <memory>

#define ZLIB_CONST
#include <zlib.h>

namespace kubefed::base {

std::optional<std::string> Gunzip(std::string_view bytes, size_t max_bytes) {
  // Adding 16 to the window size is how zlib is told to expect gzip's header.
  constexpr int kGzipWindow = MAX_WBITS + 16;
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size())};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) return std::nullopt;
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> guard(&stream, inflateEnd);
  std::string text;
  std::array<char, 16384> piece{};
  int result = Z_OK;
  while (result == Z_OK && text.size() <= max_bytes) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    result = inflate(&stream, Z_NO_FLUSH);
    text.append(piece.data(), piece.size() - stream.avail_out);
  }
  if (result != Z_STREAM_END || text.size() > max_bytes) return std::nullopt;
  return text;
}

}  // namespace kubefed::base
