#pragma once

#include <QColor>
#include <QIcon>
#include <QString>

#include "core/base/error.hpp"
#include <string>

namespace volute::ui {

namespace colours {
inline constexpr QColor canvas{0x12, 0x14, 0x1a};
inline constexpr QColor ink{0xe4, 0xe7, 0xeb};
inline constexpr QColor faint{0x9a, 0xa3, 0xad};
inline constexpr QColor grid{0x34, 0x3a, 0x42};
inline constexpr QColor accent{0x5b, 0xa8, 0xe0};
inline constexpr QColor selection{0x7c, 0xf0, 0x8a};
inline constexpr QColor boundary{0xf0, 0xf0, 0xf0};
inline constexpr QColor warning{0xff, 0xb8, 0x2e};
inline constexpr QColor error{0xb7, 0x1c, 0x1c};
inline constexpr QColor outOfRange{0xff, 0xa5, 0x1f};
inline constexpr QColor notANumber{0xff, 0x3c, 0xc8};
inline constexpr QColor infinite{0x00, 0xe5, 0xff};
inline constexpr QColor spike{0xff, 0x45, 0x3a};
inline constexpr QColor nominal{0x8c, 0x8c, 0x8c};
inline constexpr QColor sound{0x25, 0x4a, 0x36};
} // namespace colours

/// From dark blue at 0 through green to yellow at 1. None of them is a marker's colour.
QColor rampColour(double part);
/// Colours that can be told apart, for curves.
QColor seriesColour(std::size_t index);

/// A line drawing, sharp at any scale.
QIcon icon(std::string_view name);

/// Text from a file or a user, for a plain-text widget or made safe to stand in rich text.
QString asText(std::string_view plain);
QString asHtml(std::string_view plain);
/// Its cause and its remedy, as plain text.
QString asSentence(const Error& error);
/// With four digits.
QString shortNumber(double value);
/// On a dark ground of its own, so that it can be read on any image.
void drawCaption(QPainter& painter, const QRectF& box, Qt::Alignment alignment, const QString& caption,
                 const QColor& colour = colours::ink);
/// A coloured symbol and its meaning, in rich text that does not break.
QString legendEntry(const QColor& colour, const QString& symbol, const QString& meaning);

} // namespace volute::ui
