// Every option, declared once. Recipes and exports list them in this order, so a new one goes last.
#include "core/data/limits.hpp"
#include "core/io/file/dicom_values.hpp"
#include "core/io/file/text_file.hpp"
#include "core/nufft/kernel_design.hpp"
#include "core/recipe/option_kinds.hpp"
#include "core/trajectory/generators.hpp"

namespace volute {
namespace {

using namespace option_kinds;
using Type = Option::Type;

OptionValue trajectoryValue() {
    const auto parse = [](const std::string& given) {
        return fromName<Generator>(lowercase(given)) ? lowercase(given) : given;
    };
    OptionValue value = textValue("ARRAY|NAME", &Recipe::trajectory, parse, std::identity{});
    value.choices = allNames<Generator>();
    value.file = FileKind::OverReadouts;
    return value;
}

OptionValue methodValue() {
    auto names = mapped<std::vector<std::string>>(methods, &Method::name);
    names.emplace_back("auto");
    const auto get = [](const std::string& /*name*/, const Recipe& recipe) -> std::string {
        return recipe.choosesMethod ? "auto" : recipe.method->name;
    };
    const auto set = [names](const std::string& /*name*/, Recipe& recipe, const std::string& given) {
        const std::size_t index = parseChoice(given, names);
        recipe.choosesMethod = index == methods.size();
        recipe.method = recipe.choosesMethod ? &waveletMethod : methods.at(index);
    };
    return {Type::Choice, "NAME", names, get, set};
}

/// Any text but its three words names a file.
OptionValue fieldMapValue() {
    const auto get = [](const std::string& name, const Recipe& recipe) {
        return recipe.fieldMap == FieldMapSource::None ? recipe.file(name) : nameOf(recipe.fieldMap);
    };
    const auto set = [](const std::string& name, Recipe& recipe, const std::string& given) {
        const auto source = fromName<FieldMapSource>(lowercase(trim(given)));
        recipe.fieldMap = source.value_or(FieldMapSource::None);
        file("", FileKind::OverImage).parse(name, recipe, source ? "" : given);
    };
    return {Type::Text, "NAME|ARRAY", allNames<FieldMapSource>(), get, set, FileKind::OverImage};
}

OptionValue reversalValue() {
    const auto field = [](auto& recipe) -> auto& { return recipe.rereading.reversal; };
    OptionValue value = textValue("NAME", field, &parseChoice<Reversal>, nameOf<Reversal>, Type::Choice);
    value.choices = allNames<Reversal>();
    return value;
}

OptionValue fitValue() {
    OptionValue value = textValue("NAME", &Recipe::fit, parseFit, formatFit);
    value.choices = allNames<FitKind>();
    return value;
}

std::string defaultIterations() {
    return join(std::span(methods).subspan(1), ", ", [](const Method* method) {
        return text("{} for {}", method->takes("model") ? "the model's own" : toText(method->iterations), method->name);
    });
}

std::string formatMatrix(const Extent& matrix) { return describe(matrix); }
std::string formatFlag(bool flag) { return flag ? "true" : "false"; }
std::size_t parseThreads(const std::string& given) { return countBetween(given, 0, 1024); }

std::size_t parseEncoding(const std::string& given) {
    if (const auto index = parseCount(given)) {
        return *index;
    }
    throw refusal(text("'{}' is not the number of an encoding", given), "Count from 0, in the order of the header.");
}

bool parseFlag(const std::string& given) {
    if (given != "true" && given != "false") {
        throw refusal(text("'{}' is neither true nor false", given), "Write true or false.");
    }
    return given == "true";
}

double parseTolerance(const std::string& given) {
    const auto tolerance = parseReal(given);
    if (!tolerance || *tolerance < tightestTolerance || *tolerance > loosestTolerance) {
        throw refusal(text("'{}' is not a supported tolerance", given), "Give a number from 1e-5 to 1e-2.");
    }
    return *tolerance;
}

std::size_t parseSeriesNumber(const std::string& given) { return countBetween(given, 0, 2'147'483'647); }

std::string parseLabel(const std::string& given) {
    const std::string label(trim(given));
    if (dicom::label(decodeText(label), 64) != label) {
        throw refusal(text("'{}' does not fit into DICOM", printable(given)),
                      "Give at most 64 bytes of UTF-8, without a backslash or a control character.");
    }
    return label;
}

std::string parseUid(const std::string& given) {
    if (!dicom::isUid(std::string(trim(given)))) {
        throw refusal(text("'{}' is not a DICOM UID", given), "Give numbers with dots between them, as in 1.2.840.1.");
    }
    return std::string(trim(given));
}

bool estimatesMaps(const Recipe& recipe) { return recipe.method->iterates() && !recipe.hasFile("maps"); }
bool hasFieldMap(const Recipe& recipe) { return recipe.hasFieldMap(); }
bool hasResponse(const Recipe& recipe) { return recipe.hasFile("girf"); }
bool needsDwell(const Recipe& recipe) {
    return hasFieldMap(recipe) || hasResponse(recipe) || recipe.delays.inMicroseconds;
}

bool cutsFrames(const Recipe& recipe) { return recipe.readoutsPerFrame.has_value(); }
bool hasCourse(const Recipe& recipe) { return recipe.hasCourse(); }
bool matchesDictionary(const Recipe& recipe) { return recipe.fit.kind == FitKind::Dictionary; }
bool hasInversion(const Recipe& recipe) {
    return recipe.fit.isRecovery() || (recipe.hasBasis() && recipe.basis == BasisChoice::InversionRecovery);
}

Generator generatorOf(const Recipe& recipe) {
    return fromName<Generator>(recipe.trajectory).value_or(Generator::Cartesian);
}
bool hasGeneratedSpokes(const Recipe& recipe) { return makesSpokesInPlane(generatorOf(recipe)); }
bool mayHaveRamp(const Recipe& recipe) {
    return generatorOf(recipe) == Generator::CentreOut || makesVolume(generatorOf(recipe));
}
bool hasPhyllotaxis(const Recipe& recipe) {
    return generatorOf(recipe) == Generator::Phyllotaxis || generatorOf(recipe) == Generator::NavigatedPhyllotaxis;
}

} // namespace

const std::vector<Option>& recipeOptions() {
    using enum Outdates;
    using Group = OptionGroup;
    const auto selected = [](auto& recipe) -> auto& { return recipe.selection.range; };
    const auto excluded = [](auto& recipe) -> auto& { return recipe.selection.excluded; };
    const auto seriesNumber = [](auto& recipe) -> auto& { return recipe.series.number; };
    const auto seriesDescription = [](auto& recipe) -> auto& { return recipe.series.description; };
    const auto studyUid = [](auto& recipe) -> auto& { return recipe.series.studyUid; };
    const auto studyDescription = [](auto& recipe) -> auto& { return recipe.series.studyDescription; };
    const auto passes = [](auto& recipe) -> auto& { return recipe.rereading.passes; };
    const auto turn = [](auto& recipe) -> auto& { return recipe.rereading.turnDegrees; };
    const auto described = [](const auto& value) { return describe(value); };
    // clang-format off
    static const std::vector<Option> options{
        {"traj", "Trajectory", {Group::Trajectory, 0}, Reading, trajectoryValue(),
         "The trajectory as FILE or FILE:NAME, a Pulseq file, or a generator, if it is not in the input."},
        {"traj-units", "Units", {Group::Trajectory, 2}, Preparing, choice(&Recipe::units),
         "The trajectory's unit; auto judges it by its k-max."},
        {"third-column", "Third column", {Group::File, 2}, Preparing, choice(&Recipe::thirdColumn),
         "What a third trajectory column holds."},
        {"out-of-range", "Out of range", {Group::Trajectory, 3}, Preparing, choice(&Recipe::outOfRange),
         "What to do with points beyond ±π."},
        {"non-finite", "Not finite", {Group::Samples, 1}, Preparing, choice(&Recipe::nonFinite),
         "What to do with NaN or infinite samples and coordinates."},
        {"spikes", "Spikes", {Group::Samples, 0}, Preparing, choice(&Recipe::spikes),
         "What to do with samples far above the signal round them."},
        {"matrix", "Matrix", {Group::Image, 0}, Preparing,
         textValue("XxY[xZ]", &Recipe::matrix, parseMatrix, formatMatrix),
         "The image's size. By default the header's, or else inferred."},
        {"fov", "FOV (mm)", {Group::Image, 1}, Preparing, textValue("X[xY[xZ]]", &Recipe::fovMm, parseFov, formatFov),
         "The image's field of view in mm. In 2D a third number is the slice thickness."},
        {"encoded-matrix", "Encoded matrix", {Group::File, 3}, Reading,
         textValue("XxY[xZ]", &Recipe::encodedMatrix, parseMatrix, formatMatrix),
         "The matrix that the scan was designed for; units are judged against it. By default the header's, or else "
         "--matrix."},
        {"encoded-fov", "Encoded FOV", {Group::File, 4}, Preparing,
         textValue("X[xY[xZ]]", &Recipe::encodedFovMm, parseFov, formatFov),
         "The field of view in mm that the scan was designed for. By default the header's, or else --fov."},
        {"axes", "Axes", {Group::File, 0}, Reading, textValue("ROLE,...", &Recipe::axes, parseRoles, formatRoles),
         "The data's axes in order, when shape cannot tell: sample, readout, partition, coil, slice, echo, frame, "
         "average or complex."},
        {"density", "Density", {Group::Method, 6}, Maps, choiceOrArray(&Recipe::density, FileKind::OverReadouts),
         "Density compensation, or an array of weights."},
        {"method", "Method", {Group::Method, 0}, Operator, methodValue(),
         "Gridding combines coils by their root sum of squares; the others use coil maps and iterate. auto picks "
         "one from the scan."},
        {"maps", "Coil maps", {Group::Method, 5}, Maps, choiceOrArray(&Recipe::maps, FileKind::OverImage),
         "How coil maps are estimated, or an array of them."},
        {"lambda", "Lambda", {Group::Method, 1}, Solving, real("WEIGHT", &Recipe::lambda, 0, 1e6),
         "The penalty's weight, or for learned the noise to expect, whatever the data's scale. By default from the "
         "data."},
        {"iterations", "Iterations", {Group::Method, 2}, Solving, count(&Recipe::iterations, 1'000'000),
         text("The most iterations; a solver stops sooner if it converges. Default: {}.", defaultIterations())},
        {"model", "Model", {Group::Method, 3}, Solving, file("FILE.onnx", FileKind::Model),
         "The network of --method learned. By default the shipped one."},
        {"support", "Support", {Group::Method, 4}, Solving, choiceOrArray(&Recipe::support, FileKind::OverImage),
         "Where that network runs: auto finds the object, none is everywhere, and an array is a mask."},
        {"virtual-coils", "Virtual coils", {Group::Samples, 5}, Coils, count(&Recipe::virtualCoils, limits::coils),
         "Compress to this many coils. By default, iterative methods keep 99% of the energy, and gridding all."},
        {"whiten", "Whiten", {Group::Samples, 6}, Coils, choice(&Recipe::whiten),
         "Decorrelate the coils by the noise scan; auto does so in iterative methods."},
        {"shading", "Shading", {Group::Image, 2}, Solving, choice(&Recipe::shading),
         "correct divides the image by its own smooth brightness."},
        {"readouts-per-frame", "Readouts per frame", {Group::Time, 0}, Preparing,
         count(&Recipe::readoutsPerFrame, limits::readouts),
         "Cut the readouts into frames of this many; in a stack, this many in each partition."},
        {"delays", "Delays", {Group::Trajectory, 4}, Preparing,
         textValue("none|auto|refine|X:Y:XY", &Recipe::delays, parseDelays, formatDelays),
         "Gradient delays, given or estimated. In 3D, X:Y:XY:Z:XZ:YZ; or one number for all axes. They count samples, "
         "or microseconds if they end in us."},
        {"field-map", "Field map", {Group::Samples, 7}, Coils, fieldMapValue(),
         "Correct off-resonance with a map in Hz, of the image's size or as NIfTI with its own geometry. echoes takes "
         "it from the scan's echoes, and auto also from the blur of a single one."},
        {"dwell", "Dwell (µs)", {Group::Samples, 8}, Preparing,
         real("MICROSECONDS", &Recipe::dwellMicroseconds, 0.001, 1e5),
         "The time between samples, for --field-map, --girf and delays in microseconds. By default the scan's.",
         needsDwell},
        {"device", "Device", {Group::Computing, 0}, Preparing, choice(&Recipe::device),
         "Where to compute; auto takes a GPU for a job that is large enough to gain, and that fits it."},
        {"threads", "Threads", {Group::Computing, 1}, Preparing,
         textValue("COUNT", &Recipe::threads, parseThreads, toText<std::size_t>, Type::Count),
         "Threads to use; 0 means every core. The result does not depend on it."},
        {"memory", "Memory", {Group::Computing, 2}, Preparing,
         textValue("SIZE", &Recipe::memoryBytes, parseBytes, formatBytes),
         "The most memory to use, such as 2G or 500M, on the host and on a GPU each. By default what is free. The "
         "result does not depend on it."},
        {"tolerance", "Tolerance", {Group::Computing, 3}, Maps,
         textValue("ERROR", &Recipe::tolerance, parseTolerance, exact, Type::Real),
         "The NUFFT's relative error, from 1e-5 to 1e-2."},
        {"readouts", "Readouts", {Group::Samples, 2}, Reading,
         textValue("START:STOP:STEP", selected, parseRange, formatRange),
         "The readouts to use, from 0 in the order of the file. STOP is left out."},
        {"exclude-readouts", "Leave out readouts", {Group::Samples, 3}, Reading,
         textValue("INDEX,...", excluded, parseRanges, formatRanges),
         "Readouts to leave out: indices or ranges."},
        {"encoding", "Encoding", {Group::File, 1}, Reading,
         textValue("INDEX", &Recipe::encoding, parseEncoding, toText<std::size_t>),
         "Which encoding of an ISMRMRD file to use. By default the one with the most samples."},
        {"spoke-angle", "Spoke angle", {Group::Trajectory, 1}, Reading,
         textValue("DEGREES", &Recipe::spokeDegrees, numberBetween(-360, 360), exact),
         "The turn from one generated spoke to the next, in place of the generator's own.", hasGeneratedSpokes},
        {"traj-axes", "Trajectory axes", {Group::File, 5}, Preparing,
         textValue("AXIS,...", &Recipe::axisMap, parseAxisMap, formatAxisMap),
         "Which stored trajectory axis becomes x, y and z, each perhaps with a minus: y,x swaps and x,-y flips."},
        {"sign", "Sign", {Group::File, 6}, Reading, choice(&Recipe::sign),
         "The sign of the exponent in the samples; the other turns the image by 180°."},
        {"fov-shift", "FOV shift", {Group::Geometry, 0}, Preparing,
         textValue("none|position|X:Y[:Z]", &Recipe::fovShift, parseFovShift, formatFovShift),
         "position applies the scan's offset from the isocentre, if the scanner has not; millimetres move the "
         "image's centre."},
        {"orientation", "Orientation", {Group::Geometry, 1}, Preparing,
         textValue("NAME|X:Y:Z:X:Y:Z", &Recipe::orientation, parseOrientation, formatOrientation),
         "axial, coronal, sagittal, or the directions of the image's x and y (and z) in LPS."},
        {"position", "Position (mm)", {Group::Geometry, 2}, Preparing,
         textValue("X:Y:Z", &Recipe::positionMm, parsePosition, formatPosition),
         "The centre of the volume or of the middle slice, in LPS millimetres."},
        {"slice-spacing", "Slice spacing", {Group::Geometry, 3}, Preparing,
         textValue("MM", &Recipe::sliceSpacingMm, numberBetween(0.001, 1000), exact),
         "The distance between the centres of 2D slices. By default the scan's, or else their thickness."},
        {"geometry-from", "Geometry from", {Group::Geometry, 4}, Preparing, file("FILE", FileKind::Reference),
         "Take position and orientation from a NIfTI file, a DICOM file, or a folder with one DICOM series."},
        {"values", "Exported values", {Group::Export, 0}, Export, choice(&Recipe::part),
         "What exports hold; auto is complex in .npy and .cfl, and else the magnitude."},
        {"anonymise", "Anonymise", {Group::Export, 1}, Export,
         textValue("", &Recipe::anonymise, parseFlag, formatFlag, Type::Flag),
         "Leave out of exports and the report all that identifies the patient, the study or the site."},
        {"series-number", "Series number", {Group::Export, 2}, Export,
         textValue("NUMBER", seriesNumber, parseSeriesNumber, toText<std::size_t>, Type::Count),
         "DICOM's series number. By default one from 10000 to 99999 that follows from the result."},
        {"series-description", "Series description", {Group::Export, 3}, Export,
         textValue("TEXT", seriesDescription, parseLabel, std::identity{}),
         "DICOM's series description. By default the method, the values and a mark of the result."},
        {"study-uid", "Study UID", {Group::Export, 4}, Export, textValue("UID", studyUid, parseUid, std::identity{}),
         "The DICOM study that the series joins. By default the scan's."},
        {"study-description", "Study description", {Group::Export, 5}, Export,
         textValue("TEXT", studyDescription, parseLabel, std::identity{}),
         "DICOM's study description. By default the scan's."},
        {"bids", "BIDS sidecar", {Group::Export, 6}, Export, textValue("", &Recipe::bids, parseFlag, formatFlag, Type::Flag),
         "Write NAME.json beside a NIfTI image, with the scan's times and settings as BIDS names them."},
        {"check", "Consistency check", {Group::Samples, 9}, Preparing, choice(&Recipe::check),
         "Whether to test that the readouts agree where they overlap. The image does not depend on it."},
        {"split", "Split", {Group::File, 7}, Reading,
         textValue("KIND:COUNT[:LENGTH]|KIND@READOUT", &Recipe::split, parseSplit, described),
         "Part readouts that no counter tells apart into echoes, slices or frames, which take turns of LENGTH readouts."},
        {"reverse-readouts", "Reverse readouts", {Group::File, 8}, Preparing, reversalValue(),
         "The readouts that run backwards: from their last point to their first, or through -k about the centre."},
        {"readout-order", "Readout order", {Group::File, 9}, Preparing,
         textValue("samples:N|trajectory:N", passes, parsePasses, described),
         "Which of the two holds every Nth readout first, and then the next ones, while the other is in order."},
        {"turn-readouts", "Turn readouts", {Group::Trajectory, 5}, Preparing,
         textValue("DEGREES", turn, numberBetween(-360, 360), exact),
         "Turn each readout of any trajectory about kz, to lie at this angle from the one before."},
        {"readout-phase", "Readout phase", {Group::Samples, 10}, Preparing, choice(&Recipe::readoutPhase),
         "alternate negates every other readout; auto gives all readouts of an image the first one's phase at k = 0."},
        {"motion", "Motion", {Group::Samples, 11}, Preparing,
         textValue("READOUT:X:Y[:Z],...", &Recipe::motion, parseMotion, described),
         "Undo this shift of the body, in encoded pixels at readouts of the file, and linear between them."},
        {"traj-scale", "Trajectory scale", {Group::File, 10}, Preparing,
         textValue("X:Y[:Z]", &Recipe::trajectoryScale, parseScale, formatPosition),
         "Multiply the trajectory's components before its unit is judged, if they are in different units."},
        {"maps-from", "Maps from", {Group::Method, 8}, Coils, file("SCAN", FileKind::Calibration),
         "Estimate the coil maps from another scan of the same slices with the same coils.", estimatesMaps},
        {"noise-from", "Noise from", {Group::Samples, 12}, Coils, file("SCAN", FileKind::Calibration),
         "Take the noise from another scan or measurement, or from an array of noise with the coils on one axis."},
        {"phase-reference", "Phase reference", {Group::Method, 9}, Coils,
         textValue("COIL|RE:IM,...", &Recipe::phaseReference, parseCoilWeights, formatCoilWeights),
         "The coil, or sum of coils, whose phase the image takes. By default the strongest sum in the whole file.",
         estimatesMaps},
        {"girf", "Gradient response", {Group::Trajectory, 6}, Preparing, file("ARRAY", FileKind::Calibration),
         "Predict the trajectory as it was played from this spectrum of the gradients' impulse response."},
        {"girf-bandwidth", "Its span (kHz)", {Group::Trajectory, 7}, Preparing,
         real("KHZ", &Recipe::girfBandwidthKhz, 1, 1e4),
         "The span of that spectrum from end to end. By default what its file states, or else 100.", hasResponse},
        {"ramp", "Ramp", {Group::Trajectory, 8}, Reading,
         textValue("SAMPLES[:DELAY]", &Recipe::ramp, parseRamp, formatRamp),
         "For generated spokes from the centre, the samples for which the gradient rises, and waits before that.",
         mayHaveRamp},
        {"interleaves", "Interleaves", {Group::Trajectory, 9}, Reading, count(&Recipe::interleaves, limits::readouts),
         "The number of shots in a generated phyllotaxis. Default: 1.", hasPhyllotaxis},
        {"trim", "Trim", {Group::Samples, 13}, Reading, textValue("START:END", &Recipe::trim, parseTrim, formatTrim),
         "Leave out so many samples at the start and at the end of each readout."},
        {"merge", "Merge", {Group::File, 11}, Reading, choice(&Recipe::merge),
         "Combine in one image the echoes or frames that counters or a sequence's timing tell apart."},
        {"echo-times", "Echo times (ms)", {Group::Samples, 14}, Preparing,
         textValue("MS,...", &Recipe::echoTimesMs, parseMilliseconds, formatMilliseconds),
         "The time of each echo, for --field-map, --fit and exports. By default the scan's."},
        {"echo-spacing", "Echo spacing (ms)", {Group::Samples, 15}, Preparing,
         real("MS", &Recipe::echoSpacingMs, 0.001, 1000),
         "The time from one line of an echo-planar train to the next, for --field-map. By default the scan's.",
         hasFieldMap},
        {"repetition-time", "Repetition time (ms)", {Group::Time, 3}, Preparing, real("MS", &Recipe::repetitionMs, 0.01, 1e5),
         "The time from one readout of a slice and echo to the next. By default the time stamps', or else the header's."},
        {"gating", "Gating", {Group::Time, 2}, Preparing,
         textValue("heart=N,breathing=N", &Recipe::gating, parseGating, formatGating),
         "Bins for the heartbeat, the breathing or both. Add soft, invert, pulse=BPM, from=monitor|navigators|centre, "
         "beat=START[:END] or depths=EDGE:EDGE:...."},
        {"bins", "Own bins", {Group::Time, 4}, Preparing, file("ARRAY", FileKind::Table),
         "Each readout's bin, its bins of heart and breathing, or its weight in each bin."},
        {"readout-weights", "Readout weights", {Group::Time, 5}, Preparing, file("ARRAY", FileKind::Table),
         "How much each readout counts, as for soft gating."},
        {"frame-step", "Frame step", {Group::Time, 1}, Preparing, count(&Recipe::frameStep, limits::readouts),
         "Start a frame of --readouts-per-frame after every so many readouts, for a sliding window.", cutsFrames},
        {"penalties", "Penalties", {Group::Method, 7}, Solving,
         textValue("NAME=WEIGHT,...", &Recipe::penalties, parsePenalties, formatPenalties),
         "Multiples of lambda, in place of the method's own: for wavelet, for low-rank, and for total variation along "
         "space, time, phase, heart, breathing or echo."},
        {"basis", "Basis", {Group::Time, 7}, Preparing, choiceOrArray(&Recipe::basis, FileKind::Table),
         "For --method subspace: a model, or an array that is a basis or a dictionary. auto takes the model of --fit, or "
         "else learns from the scan."},
        {"rank", "Rank", {Group::Time, 8}, Preparing, count(&Recipe::rank, mostMixedChannels),
         "The number of vectors in that basis. By default as many as its curves need."},
        {"fit", "Fit", {Group::Time, 6}, Preparing, fitValue(),
         "Write a map in place of the images: a time in ms, b0 in Hz, or dictionary:NAME for one of its parameters."},
        {"dictionary", "Dictionary", {Group::Time, 9}, Preparing, file("FILE", FileKind::Table),
         "The atoms for --fit dictionary, with their parameters beside them. By default the file of --basis.",
         matchesDictionary},
        {"inversion-times", "Inversion times (ms)", {Group::Time, 10}, Preparing,
         textValue("MS,...", &Recipe::inversionTimesMs, parseMilliseconds, formatMilliseconds),
         "The time of each frame or echo since the inversion, or one time for a train's first readout. By default the "
         "scan's.", hasInversion},
        {"train-length", "Train length", {Group::Time, 11}, Preparing, count(&Recipe::trainLength, limits::readouts),
         "The readouts from one inversion to the next. By default a train lasts until the time stamps pause.", hasCourse},
        {"strength", "Strength", {Group::Method, 10}, Solving, real("SHARE", &Recipe::strength, 0, 1),
         "How much of the network's change to the wavelet image is kept, from 0 to 1. By default held-out samples "
         "decide, which takes twice as long."},
        {"exclude-coils", "Leave out coils", {Group::Samples, 4}, Preparing,
         textValue("INDEX,...", &Recipe::excludedCoils, parseRanges, formatRanges),
         "Coils to leave out: indices or ranges, from 0 in the order of the file."},
    };
    // clang-format on
    return options;
}

} // namespace volute
