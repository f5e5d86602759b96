#pragma once

#include "core/methods/network_start.hpp"

// What keeps a network's image to the samples, beside the held-out check.
namespace volute {

/// Where the network finds nothing above the noise, it should clear away no more than what `wavelet` leaves of noise,
/// which is under half its deviation. If there is more, the air holds something that the network does not know, and
/// this fades its change there.
void spareAir(Backend& backend, const NetworkStart& start, const Array<Complex>& image, const Extent& matrix,
              Array<float>& fade);

/// A network takes a lesion that lies under the noise for noise, and so fades it more than `wavelet` does. This gives
/// back part of what the samples show and the image lacks, at the size of a small lesion. `change` leads from the
/// classical image to the network's, before and after.
void restoreFaintDetail(const Task& task, const NetworkStart& start, Array<Complex>& change, const Array<float>& fade);

/// μ (Aᴴ A + μ)⁻¹ d: what is left of d when all is taken away that the samples could tell from noise. μ is the noise's
/// power over that of d.
Array<Complex> unconfirmedPart(const Task& task, const Array<Complex>& change, const Conditions& conditions);

double energyOf(const Array<Complex>& values);

} // namespace volute
