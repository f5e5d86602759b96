#include "core/recipe/option.hpp"
#include "core/recipe/recipe_file.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scans.hpp"

#include <QDir>
#include <set>

using namespace volute;
using namespace volute::test;

class RecipeTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    const std::string path_ = scratch_.path("recipe.toml");

    Recipe loaded(const std::string& contents) {
        writeFile(path_, contents);
        return loadRecipe(path_);
    }

private slots:
    void versionOneOpensWhole() {
        using enum AxisRole;
        const Recipe expected{.trajectory = sourcePath("tests/core/recipe/arrays/scan.mat:k"),
                              .units = Units::CyclesPerMetre,
                              .thirdColumn = ThirdColumn::Weights,
                              .outOfRange = RangePolicy::Wrap,
                              .nonFinite = NonFinitePolicy::Error,
                              .matrix = Extent{128, 96, 32},
                              .fovMm = Point{240.5, 180, 64},
                              .encodedMatrix = Extent{256, 192, 32},
                              .encodedFovMm = Point{480, 0, 0},
                              .axes = {Slice, Coil, Readout, Sample},
                              .density = DensityMethod::Voronoi,
                              .device = Device::Cpu,
                              .threads = 3,
                              .tolerance = 1e-5};
        QVERIFY(loadRecipe(sourcePath("tests/core/recipe/recipe-v1.toml")) == expected);
        const ReadoutSelection selection{IndexRange{0, 2000, 2}, {{4, 5}, {10, 20}, {1990}}};
        const Recipe selecting{.trajectory = "tiny-golden",
                               .axes = {Partition, Readout, Sample, Parts},
                               .selection = selection,
                               .encoding = 1,
                               .spokeDegrees = -32.04,
                               .axisMap = {{1, 0, 2}, {false, true, false}},
                               .sign = TransformSign::Plus,
                               .fovShift = {false, {10, -2.5, 0}},
                               .orientation = Directions{{{0, 1, 0}, {1, 0, 0}, {0, 0, 1}}},
                               .positionMm = Point{1, 2, -3.5},
                               .sliceSpacingMm = 6.5,
                               .part = ImagePart::Phase,
                               .anonymise = true,
                               .files = {{"geometry-from", "/images/reference.nii"}}};
        QVERIFY(loadRecipe(sourcePath("tests/core/recipe/recipe-v1-selection.toml")) == selecting);
        const Recipe iterative{.method = &temporalTvMethod,

                               .lambda = 0.004,
                               .iterations = 80,
                               .virtualCoils = 6,
                               .whiten = Whitening::Off,
                               .shading = Shading::Correct,
                               .readoutsPerFrame = 21,
                               .delays = {DelayChoice::Mode::Given, {{-0.6, -0.65, 0.01}}},
                               .dwellMicroseconds = 2.5,
                               .files = {{"maps", "/arrays/maps.cfl"}, {"field-map", "/arrays/field.nii.gz"}}};
        QVERIFY(loadRecipe(sourcePath("tests/core/recipe/recipe-v1-iterative.toml")) == iterative);
        QVERIFY(loaded(recipeText(path_, iterative)) == iterative);
        const Recipe frugal{.spikes = SpikePolicy::Drop, .memoryBytes = std::size_t{3} << 29};
        QVERIFY(loadRecipe(sourcePath("tests/core/recipe/recipe-v1-memory.toml")) == frugal);
    }

    void theTablesAgreeWithEachOther() {
        std::set<std::pair<OptionGroup, int>> places;
        for (const Option& option : recipeOptions()) {
            QVERIFY2(places.insert(option.place).second, option.name.c_str());
            QCOMPARE(&recipeOption(option.name), &option);
        }
        for (const Method* method : methods) {
            QCOMPARE(options(text("method={}", method->name)).method, method);
            for (const std::string& name : split(method->options, " ")) {
                QVERIFY2(name.empty() || recipeOption(name).isUsed({.method = method}), name.c_str());
            }
        }
    }

    void aFixIsOfferedOnlyIfItChangesTheRecipe() {
        const Remedy remedy("Use [[method tv]] or [[spikes drop]].",
                            {setting("method", "tv"), setting("spikes", "drop")});
        const std::vector<Fix> fixes = fixesFor(remedy, options("method=tv"));
        QCOMPARE(fixes.size(), 1U);
        QCOMPARE(fixes[0].label, "Spikes: drop");
        QCOMPARE(withFlags(remedy.text), "Use --method tv or --spikes drop.");
        QCOMPARE(withLabels(remedy.text), "Use “Method: tv” or “Spikes: drop”.");
        QCOMPARE(withFlags(text("{}", "[[a]].h5")), "[[a]].h5");
    }

    void whatIsSavedComesBack() {
        Recipe full = loadRecipe(sourcePath("tests/core/recipe/recipe-v1.toml"));
        recipeOption("density").set(full, "/data/\"Müller\" \\ #1\n= w.npy");
        for (const Recipe& recipe :
             {Recipe{}, full, loadRecipe(sourcePath("tests/core/recipe/recipe-v1-selection.toml"))}) {
            writeFile(path_, recipeText(path_, recipe));
            QVERIFY(loadRecipe(path_) == recipe);
        }
    }

    void relativePathsFollowTheRecipe() {
        QVERIFY(QDir::setCurrent(scratch_.folder()) && QDir().mkdir("recipes"));
        writeFile("scan.mat", "x");
        writeFile("recipes/a.toml", recipeText("recipes/a.toml", options("traj=scan.mat:k")));
        VERIFY_CONTAINS(readFile("recipes/a.toml").c_str(), "traj = \"../scan.mat:k\"");
        QVERIFY(QDir::setCurrent("/"));
        QCOMPARE(loadRecipe(scratch_.path("recipes/a.toml")).trajectory, scratch_.path("recipes/../scan.mat:k"));
    }

    void handTypedFormsAreUnderstood() {
        QVERIFY(loaded("\xEF\xBB\xBF# mine\r\nmatrix = [64, 48]\r\nfov = 240.5\r\naxes = ['coil', 'sample']\r\ndensity "
                       "= 'Pipe'\r\n") == options("matrix=64x48 fov=240.5 axes=coil,sample density=pipe"));
    }

    void mistakesAreRefusedWithTheirLine() {
        for (const auto& [contents, cause] : {std::pair("\nmatrx = '64x64'", "line 2: 'matrx' is not an option"),
                                              {"matrix = 64x64", "line 1"},
                                              {"\n\nfov = '240,5'", "line 3: --fov: '240,5'"},
                                              {"format_version = 2", "format_version"},
                                              {"tolerance = 1e-9", "1e-5 to 1e-2"},
                                              {"threads = true", "not text or a number"},
                                              {"density = 'pipemenon'", "auto, pipe, jackson"}}) {
            const QString refused = refusalOf([&, own = contents] { loaded(own); });
            VERIFY_CONTAINS(refused, cause);
            VERIFY_CONTAINS(refused, "recipe.toml");
        }
        for (const char* bad : {"matrix=64", "matrix=0x64", "matrix=64x64x64x2", "matrix=-1x3", "fov=0", "fov=nan",
                                "threads=-1", "axes=coils", "device=gpu", "readouts=5:5", "readouts=0:9:0",
                                "readouts=-1:", "exclude-readouts=1,,2", "traj-axes=x,x", "traj-axes=x",
                                "fov-shift=1,5", "position=1:2", "orientation=1:0:0:1:0:0", "anonymise=yes"}) {
            QVERIFY2(!refusalOf([&] { options(bad); }).isEmpty(), bad);
        }
    }
};

QTEST_APPLESS_MAIN(RecipeTest)
#include "recipe_test.moc"
