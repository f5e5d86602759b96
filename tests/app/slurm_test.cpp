#include "tests/app/program.hpp"
#include "tests/support/tools.hpp"

#include <QDir>
#include <QVersionNumber>

#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

using namespace volute::test;

namespace {

/// From here on, this process and its children have a network of their own with nothing but loopback. It gets a second
/// address, without which the resolver takes IPv4 to be off.
bool enterOwnNetwork() {
    const std::string_view host = "localhost";
    if (::unshare(CLONE_NEWNET | CLONE_NEWUTS) != 0 || ::sethostname(host.data(), host.size()) != 0) {
        return false;
    }
    const int handle = ::socket(AF_INET, SOCK_DGRAM, 0);
    ifreq up{.ifr_ifrn = {"lo"}};
    up.ifr_flags = IFF_UP;
    ifreq second{.ifr_ifrn = {"lo:1"}};
    const sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK + 1)}};
    std::memcpy(&second.ifr_addr, &address, sizeof address);
    const bool done = ::ioctl(handle, SIOCSIFFLAGS, &up) == 0 && ::ioctl(handle, SIOCSIFADDR, &second) == 0;
    ::close(handle);
    return done;
}

} // namespace

/// Against a real Slurm of one node, which lives as long as the test.
class SlurmTest : public QObject, Program {
    Q_OBJECT

    Scratch cluster_;
    std::list<QProcess> daemons_;

    void startDaemon(const QString& program, const QStringList& arguments) {
        QProcess& daemon = daemons_.emplace_front();
        daemon.setProcessChannelMode(QProcess::ForwardedChannels);
        daemon.setChildProcessModifier([] { ::prctl(PR_SET_PDEATHSIG, SIGTERM); });
        daemon.start("/usr/sbin/" + program, arguments);
    }

private slots:
    void initTestCase() {
        scratch_ = std::make_unique<Scratch>();
        module_ = "absent.so";
        for (const QString scan : {"1", "2", "3"}) {
            QCOMPARE(volute("simulate --matrix 32x32 --coils 2 --noise 0.1 -o " + scan + ".h5 --seed " + scan), 0);
        }
    }

    void withoutSlurmTheScriptIsStillWritten() {
        environment_.insert("PATH", scratch_->folder());
        QCOMPARE(
            volute("batch 1.h5 -o own --slurm --device cuda --threads 4 --memory 1G --sbatch \"--mem-per-cpu=1G -G1\""),
            2);
        VERIFY_CONTAINS(QString::fromStdString(contents("own/volute-slurm.sh")), "--cpus-per-task=4\nexec");
        QCOMPARE(volute("batch 1.h5 2.h5 -o unsent --slurm --device cuda --threads 4 --memory 1G"), 2);
        environment_.clear();
        VERIFY_CONTAINS(errors_, "written but not submitted");
        VERIFY_CONTAINS(contents("unsent/volute-slurm.sh").c_str(),
                        "--array=0-1\n#SBATCH --cpus-per-task=4\n#SBATCH --mem=1088M\n#SBATCH --gres=gpu:1\n");
    }

    void aJobArrayGivesTheBitsOfALocalRun() {
        REQUIRE_TOOL("sbatch");
        if (!QFile::exists("/usr/sbin/slurmctld") || !QFile::exists("/usr/sbin/slurmd") || !enterOwnNetwork()) {
            QSKIP("it needs slurmctld, slurmd, and root's right to make a network namespace");
        }
        const QString home = cluster_.folder();
        QDir(home).mkdir("state");
        QDir(home).mkdir("spool");
        writeFile(cluster_.path("slurm.conf"),
                  QString::fromStdString(readFile(sourcePath("tests/app/slurm.conf"))).arg(home).toStdString());
        qputenv("SLURM_CONF", cluster_.path("slurm.conf").c_str());
        // Later versions need cgroups unless they are told otherwise, and earlier ones refuse to be told.
        if (QVersionNumber::fromString(outputOf("sinfo", {"--version"}).section(' ', -1)) >= QVersionNumber(24, 5)) {
            writeFile(cluster_.path("cgroup.conf"), "CgroupPlugin=disabled\n");
        }
        QCOMPARE(outputOf("/usr/sbin/mungekey", {"--keyfile", cluster_.path("key")}), "");
        startDaemon("munged", {"--foreground", "--force", "--key-file", home + "/key", "--socket", home + "/munge",
                               "--pid-file", home + "/munge.pid", "--seed-file", home + "/seed"});
        QTRY_VERIFY_WITH_TIMEOUT(QFile::exists(home + "/munge"), 60000);
        startDaemon("slurmctld", {"-D"});
        startDaemon("slurmd", {"-D"});
        QTRY_COMPARE_WITH_TIMEOUT(outputOf("sinfo", {"--noheader", "--format=%t"}), "idle\n", 120000);

        const std::string folder = "it's 100%a $(touch ran)";
        const QString line = "batch 1.h5 2.h5 3.h5 --method wavelet -o ";
        QCOMPARE(volute(line + "local"), 0);
        const int status = volute(
            line + QString(R"("%1" --slurm --tasks 2 --sbatch "%2")").arg(folder.c_str(), "--partition=mri --wait"));
        QVERIFY2(status == 0, qPrintable(errors_));
        for (const char* name : {"/1.nii.gz", "/2.nii.gz", "/3.nii.gz"}) {
            QVERIFY(contents(folder + name) == contents(std::string("local") + name));
        }
        QCOMPARE(QString::fromStdString(contents(folder + "/summary.csv")).count(R"("done")"), 3);
        VERIFY_CONTAINS(contents(folder + "/slurm-1_0.log").c_str(), "2 of 2 scans done");
        VERIFY_CONTAINS(contents(folder + "/slurm-1_1.log").c_str(), "1 of 1 scan done");
        QVERIFY(!scratch_->listing().split(' ').contains("ran"));

        QCOMPARE(volute(line + "local --slurm --sbatch=--partition=absent"), 1);
        VERIFY_CONTAINS(errors_, "nvalid partition");
    }

    void cleanupTestCase() {
        for (QProcess& daemon : daemons_) {
            daemon.terminate();
            QVERIFY(daemon.waitForFinished());
        }
    }
};

QTEST_GUILESS_MAIN(SlurmTest)
#include "slurm_test.moc"
