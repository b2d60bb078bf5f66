import planner


def test_a_code_matches_with_the_point_zero_that_a_column_with_blanks_gains(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("case_id,score,mcc\na,0,7995.0\nb,0,\nc,0,5411.0\nd,0,7995\n")
    rules = [{"where": "mcc == '7995'", "review": "all"}]
    scenario = {"probability": "score", "costs": {"miss": 1, "review": 1}, "rules": rules}
    reviewed = planner.plan(path, scenario).decisions.query("action == 'review'")
    assert sorted(reviewed["case_id"]) == ["a", "d"]
