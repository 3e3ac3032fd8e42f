import vendor


def test_check_finds_edited_missing_and_left_over_copies(tmp_path):
    source = tmp_path / "scripts/common/a.py"
    source.parent.mkdir(parents=True)
    source.write_text("x = 1\n")
    copy = tmp_path / "skills/compare-runs/scripts/common/a.py"
    for spoil in (lambda: copy.write_text("x = 2\n"), copy.unlink, copy.with_name("b.py").touch):
        vendor.main([], tmp_path)
        assert vendor.main(["--check"], tmp_path) == 0
        assert copy.read_text().startswith("# Generated")
        spoil()
        assert vendor.main(["--check"], tmp_path) == 1
