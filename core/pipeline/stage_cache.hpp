#pragma once

#include "core/methods/method.hpp"
#include "core/operators/encoding.hpp"
#include "core/pipeline/coil_plan.hpp"

#include <map>

namespace volute {

/// What the stages from coils on leave for a later job on the same prepared scan. Its owner empties what a change of
/// options outdates.
struct StageCache {
    struct Coils {
        CoilPlan plan;
        Findings findings;
    };
    struct Maps {
        CoilMaps maps;
        std::optional<MapsMethod> method;
        ValueScan values;
        Extent matrix;
    };
    /// A slice, and for a stack its z.
    using Section = std::pair<std::size_t, std::size_t>;

    /// Plans that are kept ask this whether to stop.
    const Observer& observer;
    /// Called once the prepared scan is whole. Null if it already is.
    std::function<void()> onScreened;

    std::optional<Coils> coils;
    /// The preconditioner, by image.
    std::map<std::size_t, Array<float>> weights;
    std::map<std::size_t, DataScale> levels;
    std::map<Section, std::shared_ptr<Maps>> maps;
    /// By their first image. They refer to the maps.
    std::map<std::pair<Section, std::size_t>, std::shared_ptr<Encoding>> encodings;

    void clear() {
        encodings.clear();
        maps.clear();
        levels.clear();
        weights.clear();
        coils.reset();
    }
};

/// What the cache holds under this key; or else what `make` gives, which it then holds. A null cache holds nothing.
template <class Key, class Value, class Make>
Value keptOr(std::map<Key, Value>* cache, const Key& key, const Make& make) {
    if (cache == nullptr) {
        return make();
    }
    const auto known = cache->find(key);
    return known != cache->end() ? known->second : cache->emplace(key, make()).first->second;
}

} // namespace volute
