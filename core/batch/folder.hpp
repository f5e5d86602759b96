#pragma once

#include "core/batch/lock_file.hpp"
#include "core/batch/outcome.hpp"
#include "core/io/file/output_file.hpp"

namespace volute::batch {

/// A batch's plan and results on the disk. Several processes may work in one, and any may be killed at any time: a scan
/// counts as done only by its own report and image, which appear whole.
class Folder {
public:
    /// The observer must outlive this object.
    Folder(const std::string& path, const Observer& observer);

    /// The plan that is stored there, if any.
    static std::optional<Plan> storedPlan(const std::string& path);

    /// Takes on the options and adds the inputs. Returns their places in the plan; without inputs, those of all scans.
    /// Results from other options, and files that are in the way, are replaced only with leave to overwrite.
    std::vector<std::size_t> adopt(const Plan& wanted, const std::vector<std::string>& inputs, Overwrite overwrite);

    [[nodiscard]] const Plan& plan() const { return plan_; }
    [[nodiscard]] std::string pathOf(const std::string& name) const;
    [[nodiscard]] std::string imagePath(const Entry& scan) const { return pathOf(scan.name + "." + plan_.format); }
    [[nodiscard]] std::string reportPath(const Entry& scan) const { return pathOf(scan.name + ".report.json"); }
    [[nodiscard]] Outcome outcomeOf(const Entry& scan) const;

    enum class Standing : std::uint8_t { ToDo, Done, InputChanged, InputGone };
    /// Reads the inputs of a scan that is done, for their hashes.
    [[nodiscard]] Standing standingOf(const Entry& scan) const;
    /// Returns the place for the run's report. An earlier image and its report stay until the run has succeeded.
    [[nodiscard]] std::string beginRun(const Entry& scan) const;
    void endRun(const Entry& scan) const;
    /// Runs the work while no other process works on that scan.
    void withScan(std::size_t place, const std::function<void()>& work) const;

    /// Of every scan, including those that other processes have added.
    [[nodiscard]] std::vector<Outcome> writeSummary() const;

private:
    [[nodiscard]] std::vector<std::string> resultsOf(const Entry& scan) const;
    /// While this report exists, the scan's image and report are outdated.
    [[nodiscard]] std::string retryPath(const Entry& scan) const { return pathOf(scan.name + ".retry.json"); }
    void outdate(const Entry& scan) const;
    void requireSparedInputs() const;
    void outdateAll(const Plan& wanted, const std::vector<std::string>& inputs, bool alone, Overwrite overwrite);
    void removeLeftovers() const;

    std::string path_;
    const Observer& observer_;
    LockFile locks_;
    Plan plan_;
};

} // namespace volute::batch
