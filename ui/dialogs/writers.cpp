#include "ui/dialogs/writers.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

#include <QBuffer>
#include <QFileInfo>
#include <QProcess>
#include <QRegularExpression>

namespace volute::ui {

void writeTable(const std::string& path, const std::vector<QStringList>& rows, Overwrite overwrite) {
    static const QRegularExpression formula("^[=+@-]");
    static const QRegularExpression needsQuotes("[,\"\r\n]");
    QString contents;
    for (QStringList cells : rows) {
        for (QString& cell : cells) {
            cell.prepend(cell.contains(formula) && !parseNumber(cell.toStdString()) ? "'" : "");
            cell = cell.contains(needsQuotes) ? '"' + cell.replace('"', "\"\"") + '"' : cell;
        }
        contents += cells.join(',') + '\n';
    }
    writeTextFile(path, contents.toStdString(), overwrite);
}

void writePicture(const std::string& path, const QImage& picture, Overwrite overwrite) {
    QBuffer encoded;
    picture.save(&encoded, "PNG");
    writeTextFile(path, {encoded.data().constData(), static_cast<std::size_t>(encoded.data().size())}, overwrite);
}

void Movie::add(const QImage& frame) {
    if (!frames_.isOpen()) {
        // H.264 halves the colours' resolution.
        size_ = {frame.width() / 2 * 2, frame.height() / 2 * 2};
        frames_.open();
    }
    const QImage pixels = frame.copy({{}, size_}).convertToFormat(QImage::Format_RGBX8888);
    if (frames_.write(reinterpret_cast<const char*>(pixels.constBits()), pixels.sizeInBytes()) !=
            pixels.sizeInBytes() ||
        !frames_.flush()) {
        throw failure(
            text("the movie's frames cannot be kept in the temporary folder: {}", frames_.errorString().toStdString()),
            "Make room there, or make the window smaller.");
    }
}

void Movie::write(const std::string& path, double framesPerSecond, Overwrite overwrite) {
    OutputFile file(path, overwrite);
    const QString rate = QString::number(std::min(framesPerSecond, mostFramesPerSecond));
    QStringList arguments{"-nostdin",
                          "-loglevel",
                          "error",
                          "-f",
                          "rawvideo",
                          "-pixel_format",
                          "rgb0",
                          "-video_size",
                          QString("%1x%2").arg(size_.width()).arg(size_.height()),
                          "-framerate",
                          QString::number(framesPerSecond),
                          "-i",
                          "file:" + frames_.fileName()};
    if (lowercase(path).ends_with(".gif")) {
        arguments << "-filter_complex"
                  << QString("fps=%1,split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none").arg(rate) << "-f"
                  << "gif";
    } else {
        arguments << "-vf" << "fps=" + rate << "-c:v" << "libx264" << "-crf" << "12" << "-pix_fmt" << "yuv420p"
                  << "-threads" << "1" << "-movflags" << "+faststart" << "-f" << "mp4";
    }
    QProcess ffmpeg;
    ffmpeg.start("ffmpeg",
                 arguments << "-y"
                           << "file:" + QFileInfo(QString::fromStdString(file.hiddenName())).absoluteFilePath());
    if (!ffmpeg.waitForStarted()) {
        throw refusal("a movie is written by the program ffmpeg, which is not installed",
                      "Install your system's package ffmpeg.");
    }
    if (!ffmpeg.waitForFinished(-1) || ffmpeg.exitStatus() != QProcess::NormalExit || ffmpeg.exitCode() != 0) {
        throw failure(
            text("{}: ffmpeg could not write it: {}", path, ffmpeg.readAllStandardError().trimmed().toStdString()),
            "Check that the disk has room, or try the other format.");
    }
    file.commit();
}

} // namespace volute::ui
