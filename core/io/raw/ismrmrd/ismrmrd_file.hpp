#pragma once

#include "core/base/error.hpp"
#include "core/data/scan.hpp"
#include "core/io/raw/ismrmrd/ismrmrd_record.hpp"

#include <functional>
#include <vector>

namespace volute {

Error damagedIsmrmrd(const std::string& path, const std::string& cause);

/// The acquisitions and header of one group, read through HDF5 and so only inside `isolated`. ISMRMRD::Dataset is never
/// used on input: it opens files for writing, replaces those it cannot open, and trusts the sizes in each record.
class IsmrmrdFile {
public:
    /// With no group named, the file must have one that holds acquisitions, or one called `dataset`.
    IsmrmrdFile(const std::string& path, const std::string& group);

    [[nodiscard]] const std::string& group() const { return group_; }
    /// Groups with acquisitions that are not being read.
    [[nodiscard]] const std::vector<std::string>& otherGroups() const { return otherGroups_; }
    [[nodiscard]] std::size_t records() const { return records_; }
    /// Empty if there is none.
    [[nodiscard]] std::string xml() const;

    [[nodiscard]] std::vector<Waveform> waveforms() const;
    /// Whether an hdf5::Heap can read the trajectories and samples, from their RecordParts::HeadAndPlaces.
    [[nodiscard]] bool hasPlainValues() const;

    /// Visits the records from `begin` to before `end` in order, holding one block in memory at a time.
    void forEach(RecordParts parts, std::size_t begin, std::size_t end,
                 const std::function<void(std::size_t, const IsmrmrdRecord&)>& visit) const;

private:
    [[nodiscard]] Error damaged(const std::string& cause) const { return damagedIsmrmrd(path_, cause); }
    hdf5::Handle openAcquisitions();

    hdf5::Session session_;
    std::string path_;
    std::string group_;
    std::vector<std::string> otherGroups_;
    hdf5::Handle file_;
    hdf5::Handle data_;
    std::size_t records_ = 0;
};

} // namespace volute
