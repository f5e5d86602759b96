#include "core/io/images/image_formats.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

#include <png.h>

#include <algorithm>

namespace volute {
namespace {

/// A plane through the centre of a volume, by the axes that run across and down.
struct Tile {
    std::size_t volume;
    std::size_t across;
    std::size_t down;
};

std::vector<Tile> tilesOf(const Image& image) {
    std::vector<Tile> tiles;
    for (std::size_t volume = 0; volume < image.volumes(); ++volume) {
        tiles.push_back({volume, 0, 1});
        if (dimensionsOf(image.matrix) == 3) {
            tiles.insert(tiles.end(), {{volume, 0, 2}, {volume, 1, 2}});
        }
    }
    return tiles;
}

} // namespace

Array<std::byte> encodePng(const Image& image) {
    const Extent& matrix = image.matrix;
    const bool isVolume = dimensionsOf(matrix) == 3;
    const std::vector<Tile> tiles = tilesOf(image);
    const std::size_t columns = isVolume ? 3 : static_cast<std::size_t>(std::ceil(std::sqrt(tiles.size())));
    const std::size_t tileWidth = isVolume ? std::max(matrix[0], matrix[1]) : matrix[0];
    const std::size_t tileHeight = std::max(matrix[1], matrix[2]);
    const std::size_t width = columns * tileWidth;
    const std::size_t height = divideUp(tiles.size(), columns) * tileHeight;

    const double white = image.displayWhite();
    const bool isSigned =
        image.isMap() && std::ranges::any_of(image.values, [](Complex value) { return value.real() < 0; });
    const Extent strides{1, matrix[0], matrix[0] * matrix[1]};
    Array<std::uint8_t> pixels(width * height);
    for (std::size_t index = 0; index < tiles.size(); ++index) {
        const auto [volume, across, down] = tiles[index];
        const std::size_t normal = 3 - across - down;
        const auto plane = image.volume(volume).subspan(matrix[normal] / 2 * strides[normal]);
        std::uint8_t* corner = &pixels[index / columns * tileHeight * width + index % columns * tileWidth];
        for (std::size_t row = 0; row < matrix[down]; ++row) {
            for (std::size_t column = 0; column < matrix[across]; ++column) {
                const Complex value = plane[row * strides[down] + column * strides[across]];
                const double size = isSigned ? 0.5 + value.real() / white / 2 : std::abs(value) / white;
                const double level =
                    std::max(0.0, image.part == ImagePart::Phase ? 0.5 + std::arg(value) / (2 * pi) : size);
                corner[row * width + column] = static_cast<std::uint8_t>(std::lround(255 * std::min(1.0, level)));
            }
        }
    }

    png_image png{};
    png.version = PNG_IMAGE_VERSION;
    png.width = static_cast<png_uint_32>(width);
    png.height = static_cast<png_uint_32>(height);
    png.format = PNG_FORMAT_GRAY;
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
    Array<std::byte> encoded(size);
    if (png_image_write_to_memory(&png, encoded.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
        throw failure(text("the image cannot be encoded as PNG: {}", png.message), "Write another format.");
    }
    encoded.resize(size);
    return encoded;
}

void writePng(const std::string& path, const Image& image, Outputs& outputs) {
    outputs.file(path).write(std::span<const std::byte>(encodePng(image)));
}

} // namespace volute
