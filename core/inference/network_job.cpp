#include "core/inference/network_job.hpp"

#include "core/base/stopwatch.hpp"
#include "core/compute/watch.hpp"
#include "core/inference/network_arrays.hpp"
#include "core/io/onnx/onnx.hpp"
#include "core/io/open_scan.hpp"
#include "core/network/image_network.hpp"
#include "core/pipeline/pipeline.hpp"

#include <filesystem>

#include <utility>

namespace volute {
namespace {

using namespace network;

class NetworkPass {
public:
    NetworkPass(const NetworkJob& job, Observer& observer)
        : job_(job), observer_(observer), model_(loadModel(job.model)), outputs_(job.overwrite) {
        for (const std::string& name : {job.model, job.input, job.mask, job.points}) {
            if (!name.empty()) {
                std::ranges::copy(filesNamedBy(name), std::back_inserter(inputs_));
            }
        }
        std::ranges::copy(externalWeightFiles(job.model), std::back_inserter(inputs_));
        claim(job.output);
        if (!job.points.empty()) {
            claim(sitesPath());
        }
    }

    NetworkRun run(const BackendChoice& backendFor) {
        const PlainArray input(job_.input);
        backend_ = backendFor(demandOf(input));
        if (input.isComplex()) {
            runOnImage(input);
        } else {
            runOnFeatures(job_.points.empty() ? gridFeatures(model_, input, job_.mask)
                                              : pointFeatures(model_, input, PlainArray(job_.points), job_.cell));
        }
        outputs_.commit();
        return done_;
    }

private:
    /// Its sites are not known yet, so the memory is that of four tensors of the widest layer on all of them.
    [[nodiscard]] Demand demandOf(const PlainArray& input) const {
        double sites = input.isComplex() ? 1 : 1 / static_cast<double>(model_.inputChannels);
        std::ranges::for_each(input.shape, [&](std::size_t length) { sites *= static_cast<double>(length); });
        std::size_t widest = model_.inputChannels;
        std::ranges::for_each(model_.layers, [&](const Layer& layer) { widest = std::max(widest, layer.channels); });
        return {1, networkWork(model_, sites),
                [=](const Backend& /*gpu*/) { return bytesOf(4, sites, widest, sizeof(float)); }};
    }

    static std::string sitesBeside(const std::string& path) { return path.substr(0, path.size() - 4) + "-sites.npy"; }
    [[nodiscard]] std::string sitesPath() const { return job_.sites.empty() ? sitesBeside(job_.output) : job_.sites; }

    std::string claim(const std::string& path) {
        if (!path.ends_with(".npy")) {
            throw refusal(path + ": does not end in .npy", "Features are written as NumPy arrays.");
        }
        claimed_.push_back(path);
        requireDistinct(claimed_, inputs_);
        requireWritable(path, job_.overwrite);
        return path;
    }

    void requireRoom(const Footprint& needed) const {
        const double host = static_cast<double>(peakResidentBytes()) + needed.host;
        const double budget =
            job_.memoryBytes ? static_cast<double>(*job_.memoryBytes) : std::numeric_limits<double>::infinity();
        const char* remedy = "Use a smaller input or a tighter [[mask]], or allow more with [[memory]].";
        if (host > budget || needed.device > std::min(budget, backend_->deviceMemory().value_or(DeviceMemory{}).room)) {
            throw refusal(text("{}: needs {} on this input, which is more than it may have", model_.name,
                               describeBytes(std::max(host, needed.device))),
                          remedy);
        }
        requireMemory(needed.host, "running " + model_.name, remedy);
    }

    /// Each layer's features are written when it has run, and appear with the result.
    Inspector dumper() {
        if (job_.layerFolder.empty()) {
            return {};
        }
        std::error_code shownWhenWriting;
        std::filesystem::create_directories(job_.layerFolder, shownWhenWriting);
        return [this](const LayerOutput& output) {
            std::string name =
                text("{}-{}", 1000 + (&output.layer - model_.layers.data()), output.layer.name.substr(0, 100))
                    .substr(model_.layers.size() < 1000 ? 1 : 0);
            std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
            const std::string path = job_.layerFolder + "/" + name + ".npy";
            write(claim(path), job_.points.empty() ? "" : claim(sitesBeside(path)), output.sites, output.features,
                  output.layer.channels, model_.rank);
        };
    }

    void write(const std::string& path, const std::string& sites, const Sites& where, const Buffer<float>& features,
               std::size_t channels, std::size_t rank) {
        const Array<float> values = backend_->download(features);
        if (job_.points.empty()) {
            writeGridFeatures(outputs_.file(path), model_, where, values, channels, rank);
        } else {
            writeNpy<float>(outputs_.file(path), values, {where.count(), channels}, false);
            writeSites(outputs_.file(sites), model_, where);
        }
    }

    void runOnFeatures(InputFeatures input) {
        const Stopwatch watch;
        const bool listed = input.sites.list.has_value();
        auto schedule = std::make_unique<const Schedule>(model_, std::move(input.sites));
        const Schedule::Tensor result = schedule->tensors[schedule->output];
        const Sites whole{result.sites->batch, result.sites->extent};
        requireRoom(networkBytes(*backend_, model_, *schedule) + planBytes(*backend_, *schedule, listed) +
                    onHost(result.sites->count() + whole.count(), result.channels, sizeof(float)));
        const Plan plan(*backend_, std::move(schedule));
        Network network(*backend_, model_);
        network.reserve({&plan, 1});
        backend_->upload<float>(std::exchange(input.values, {}), network.input(plan));
        done_ = {result.sites->count(), watch.milliseconds()};
        const Buffer<float>& features = network.run(plan, observer_, dumper());
        done_.runMilliseconds = watch.milliseconds() - done_.planMilliseconds;
        write(job_.output, sitesPath(), *result.sites, features, result.channels, input.rank);
    }

    void runOnImage(const PlainArray& input) {
        const ImageInput image = imageInput(input, job_.mask);
        requireImageModel(model_, dimensionsOf(image.matrix));
        if (!job_.points.empty() || (!job_.layerFolder.empty() && model_.dimensions() < dimensionsOf(image.matrix))) {
            throw refusal(job_.input + text(": is a complex image, for which [[points]] cannot be used, nor "
                                            "[[dump-layers]] plane by plane"),
                          "Give real channels.");
        }
        const Stopwatch timer;
        requireRoom(ImageNetwork::bytesNeeded(*backend_, model_, image.matrix, !image.support.empty()) +
                    backend_->complexBytes(image.values.size(), 4));
        ImageNetwork network(*backend_, model_, image.values, {image.matrix, image.support});
        Buffer<Complex> result = backend_->upload(image.values);
        done_ = {image.values.size() - static_cast<std::size_t>(std::ranges::count(image.support, 0)),
                 timer.milliseconds()};
        network.inspect(backend_->upload(image.values), backend_->upload(Array<Complex>(result.size())), result,
                        observer_, dumper());
        watch(*backend_, result, {"the image", image.matrix});
        done_.runMilliseconds = timer.milliseconds() - done_.planMilliseconds;
        writeNpy<Complex>(outputs_.file(job_.output), backend_->download(result), input.shape, true);
    }

    const NetworkJob& job_;
    std::shared_ptr<Backend> backend_;
    Observer& observer_;
    Model model_;
    Outputs outputs_;
    std::vector<std::string> inputs_;
    std::vector<std::string> claimed_;
    NetworkRun done_;
};

} // namespace

NetworkRun runNetworkJob(const NetworkJob& job, const BackendChoice& backendFor, Observer& observer) {
    try {
        return NetworkPass(job, observer).run(backendFor);
    } catch (const ValueFault& fault) {
        throw failure(text("{}: {}", job.input, fault.values().describe()), "Scale the input as the model expects it.");
    }
}

} // namespace volute
