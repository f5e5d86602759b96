#pragma once

#include "core/io/file/output_file.hpp"

#include <QImage>
#include <QTemporaryFile>

// Files of what only the window has: tables, pictures of its views, and movies.
namespace volute::ui {

/// As CSV in UTF-8. Text that a spreadsheet would take for a formula gets an apostrophe in front.
void writeTable(const std::string& path, const std::vector<QStringList>& rows, Overwrite overwrite);
void writePicture(const std::string& path, const QImage& picture, Overwrite overwrite);

/// Frames, which wait in a temporary file, since a long series would not fit in memory.
class Movie {
public:
    /// Browsers play a GIF that has more than this far too slowly.
    static constexpr double mostFramesPerSecond = 50;

    /// Later ones are cut or padded to the size of the first.
    void add(const QImage& frame);
    /// As H.264 in .mp4, or as .gif, with the program ffmpeg. A film that is too fast drops frames and keeps its
    /// length.
    void write(const std::string& path, double framesPerSecond, Overwrite overwrite);

private:
    QTemporaryFile frames_;
    QSize size_;
};

} // namespace volute::ui
