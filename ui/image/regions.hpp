#pragma once

#include "ui/image/scene.hpp"

namespace volute::ui {

/// As the last and chosen one, with a name and a colour that no other has. A line takes the place of an earlier line.
void addRegion(Scene& scene, Region::Shape shape);
/// Undo brings it back.
void removeChosenRegion(Scene& scene);

} // namespace volute::ui
