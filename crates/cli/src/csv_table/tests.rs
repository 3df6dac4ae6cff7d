use super::*;
use indicatif::ProgressBar;
use std::io::Write;

/// A table with its rows in memory.
#[derive(Debug)]
struct Parsed {
    names: Vec<String>,
    response_column: usize,
    values: Vec<f64>,
    dropped_rows: usize,
    notes: Vec<String>,
}

/// Reads `text` for the response `y`, unless `adjust` asks for something else.
fn parse_with(text: &str, adjust: impl FnOnce(&mut Request)) -> Result<Parsed> {
    let mut request = Request {
        response: "y".into(),
        ..Request::default()
    };
    adjust(&mut request);
    let mut file = tempfile::tempfile()?;
    file.write_all(text.as_bytes())?;
    let mut source = Source::new(file, encoding_rs::UTF_8, ProgressBar::hidden())?;
    let mut table = Table::read(&mut source, &request)?;
    let mut values = Vec::new();
    table.rows.for_each(|_, row| {
        values.extend(row);
        Ok(())
    })?;
    Ok(Parsed {
        names: table.columns.names,
        response_column: table.columns.response,
        values,
        dropped_rows: table.dropped_rows,
        notes: table.notes,
    })
}

fn parse(text: &str, response: &str) -> Result<Parsed> {
    parse_with(text, |request| request.response = response.into())
}

fn parse_ignoring_note(text: &str) -> Result<Parsed> {
    parse_with(text, |request| request.ignored = vec!["note".into()])
}

#[test]
fn reads_a_table_however_it_was_saved() {
    let assert_clean = |table: Parsed| {
        assert_eq!(table.names, ["x", "y"]);
        assert_eq!(table.response_column, 1);
        assert_eq!(table.values, [1234.5, -2.0, 0.25, 3e-7]);
        assert_eq!(table.notes, [""; 0]);
    };
    for text in [
        "x,y\n1234.5,-2\n0.25,3e-7",
        "x;y\r\n1234,5;-2\r\n0,25;3E-07\r\n",
        "x\ty\n1.234,5\t\u{2212}2\n,25\t0,0000003\n",
        "y\n\n\"x\", \"y\",\n\"1,234.5\", -2 ,\n,,\n0.25,3e-7,\n\n",
        "Results, 2026\r;x;y\r;1 234,5;-2\r;0,25;3e-7\r",
    ] {
        assert_clean(parse(text, "Y").unwrap());
    }
    let with_comma = |request: &mut Request| request.decimal = Some(Decimal::Comma);
    let grouped = parse_with("x;y\n1.234;2", with_comma).unwrap();
    assert_eq!(grouped.values, [1234.0, 2.0]);
    assert_clean(parse_ignoring_note("Note;x;y\nv1.5;1234,5;-2\n1.5;0,25;3e-7").unwrap());
    assert_clean(
        parse_ignoring_note(
            "x,y,note\n1234.5,-2,\"two\nlines, \"\"quoted\"\"\"\n0.25,3e-7,a 5\" pipe",
        )
        .unwrap(),
    );
}

#[test]
fn names_what_it_cannot_read() {
    for (text, message) in [
        ("x,y\n1,2\n\n3,", "line 4, column `y` is empty"),
        ("x,y\r\n1,2\r\n3", "line 3, column `y` is empty"),
        ("x,y\nNaN,2", "`NaN`, which is not a number"),
        ("x,y\n1,2,5", "line 2 has `5` in column 3"),
        ("x;y\n1,234;2", "`1,234` may have decimals or thousands"),
        ("x;y\n1,5;2.5", "`2.5`, which is not a number"),
        ("x,x,y\n1,2,3", "two columns are named `x`"),
        ("a,b\n1,2", "no column `y`"),
        ("x,y\n", "no rows"),
    ] {
        let error = parse(text, "y").unwrap_err().to_string();
        assert!(error.contains(message), "{text:?}: {error}");
    }
}

#[test]
fn random_tables_come_back_whole_and_damaged_ones_never_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let values: Vec<f64> = (0..6)
            .map(|_| (rng.f64() - 0.5) * 10f64.powi(rng.i32(-9..9)))
            .collect();
        let dialects = [(",", "."), (";", ","), ("\t", ","), ("\t", ".")];
        let (delimiter, mark) = rng.choice(dialects).unwrap();
        let mut text = format!("x{delimiter}y\n");
        for row in values.chunks(2) {
            text += &format!("{}{delimiter}{}\n", row[0], row[1]).replace('.', mark);
        }
        assert_eq!(parse(&text, "y").unwrap().values, values);

        let mut damaged = Vec::from_iter(text.chars());
        let strays = Vec::from_iter("\",;\r\n\té-e.".chars());
        damaged[rng.usize(..text.len())] = rng.choice(strays).unwrap();
        if let Ok(table) = parse(&String::from_iter(damaged), "y") {
            assert_eq!(table.values.len() % table.names.len(), 0);
            assert!(table.values.iter().all(|value| value.is_finite()));
        }
    }
}

#[test]
fn a_row_of_data_is_never_the_header() {
    for (text, response) in [
        (",0,1\n0,5,6\n1,7,8", "1"),
        (",0,1\n0,5,6\n1,7,8", "0"),
        ("0,1\n5,6\n7,8", "1"),
        ("Run of 3 May, second try\n\n,0,1\n0,5,6\n1,7,8", "1"),
        ("0;1\n5,0;6,0\n7,0;8,0", "0"),
        (";5;7\n0;5,0;6,0\n1;7,0;8,0", "5"),
        ("Survey, 2021\n2020;2021\n5,0;6,0\n7,0;8,0", "2021"),
        ("Survey,2021,\n,2020,2021\n0,5,6\n1,7,8", "2021"),
        ("2020,2021\n,2020,2021\n0,5,6\n1,7,8", "2021"),
        (",x,y\nx,5,6\ny,7,8", "y"),
        (",2025,2026\n2026,5,6\n2027,7,8", "2026"),
    ] {
        assert_eq!(
            parse(text, response).unwrap().values,
            [5.0, 6.0, 7.0, 8.0],
            "{text:?}"
        );
    }
    for text in [
        "x,y\n1,2\n3,4",
        "x,y\n1,3\n2,4\n5,6",
        "1,3\n2,4\n5,6",
        "name,x,y\na,1,2\nb,3,4",
    ] {
        let error = parse(text, "2").unwrap_err().to_string();
        assert!(error.contains("no column `2`"), "{text:?}: {error}");
    }
    // A second table must not take the place of the first.
    let error = parse("x,y\n1,2\n3,4\n\nx,y,z\n1,2,3", "y")
        .unwrap_err()
        .to_string();
    assert!(error.contains("line 5"), "{error}");
}

#[test]
fn no_row_is_lost_to_a_quote() {
    for (text, message) in [
        (
            "x,y,note\n1,2,a\n3,4,\"b\n5,6,c\n",
            "line 3 opens a quote that is never closed",
        ),
        (
            "x,y,note\r\n\r\n1,2,\"b",
            "line 3 opens a quote that is never closed",
        ),
        (
            "x,y,\"note\n1,2,a",
            "line 1 opens a quote that is never closed",
        ),
        (
            "\"Title\nx,y,note\n1,2,a",
            "line 1 opens a quote that is never closed",
        ),
        (
            "x,y,note\n1,2,\"a\n3,4,b\n5,6,\"c\"\n7,8,d",
            "line 2 opens a quote that runs on to line 4",
        ),
        // Two ditto marks make a well-formed cell.
        (
            "x,y,note\n1,2,a\n3,4,\"\n5,6,\"\n7,8,d",
            "line 3 opens a quote that runs on to line 4",
        ),
        (
            "x,y,note\n1,2,\"big\n3,4,5\"\n7,8,d",
            "line 2 opens a quote that runs on to line 3",
        ),
        (
            "note;x;y\n\"a;1,5;2\nb;3;4\n5 inch\";5;6\nd;7;8",
            "line 2 opens a quote that runs on to line 4",
        ),
    ] {
        let error = parse_ignoring_note(text).unwrap_err().to_string();
        assert!(error.contains(message), "{text:?}: {error}");
    }
}

#[test]
fn notes_say_what_was_skipped_or_may_be_no_data() {
    for (text, message) in [
        (",x,y,note\n0,1,2\n1,3,5", "the first column has no name"),
        (
            "1,2\nx,y,note\n3,4\n5,6",
            "line 1 is a row of numbers above the header",
        ),
        (
            "x,y,note\n1,2.1\n2,3.9\n4,6.2\n7,12.2",
            "the last row (line 5) is the sum of the others",
        ),
        (
            "x,y,note\n7,-12.2\n1,-2.1\n2,-3.9\n4,-6.2",
            "the row on line 2 is the sum of the others",
        ),
        (
            "x,y,note\n1,2,a\n3,5,b\n2,3.5,Average:",
            "(line 4) is labelled `Average:`",
        ),
    ] {
        let notes = parse_ignoring_note(text).unwrap().notes;
        assert!(
            notes.len() == 1 && notes[0].contains(message),
            "{text:?}: {notes:?}"
        );
    }
    let notes = parse("1,2.5\n3,4\n5,7", "1").unwrap().notes;
    assert!(notes[0].contains("line 1 holds only numbers"), "{notes:?}");
    // Centred columns add up to 0, as does the row in their middle.
    assert_eq!(
        parse_ignoring_note("x,y,note\n-2,-4\n-1,-3\n0,0\n1,3\n2,4")
            .unwrap()
            .notes,
        [""; 0]
    );
}

#[test]
fn a_remark_may_hold_lines_that_look_like_rows() {
    for remark in [
        "repeated on days\n3, 4, and 5",
        "budget\n1,250,000",
        "Flat\n12, 14, High St",
        "readings:\n1.2,1.3,1.1",
        "from the log\n5,6,ok\n7,8,ok",
    ] {
        let table = parse_ignoring_note(&format!("x,y,note\n1,2,\"{remark}\"\n3,4,ok")).unwrap();
        assert_eq!(table.values, [1.0, 2.0, 3.0, 4.0]);
        assert!(
            table.notes.len() == 1 && table.notes[0].contains("one quoted cell"),
            "{remark:?}: {:?}",
            table.notes
        );
    }
}

#[test]
fn sums_and_means_are_told_from_data() {
    let stores = "x,rate,y,note\n10,1.5,20.25,A\n20,2.5,45.5,B\n35,1.1,66.13,C\n5,3.1,12.4,D\n";
    let under_stores = |footer: &str| format!("{stores}{footer}");
    for (text, lines) in [
        (under_stores("70,8.2,144.28\n17.5,2.05,36.07"), vec![6, 7]),
        (under_stores("17.5,2.05,36.07\n70,8.2,144.28"), vec![6, 7]),
        (under_stores("70,1.8,144.28,World"), vec![6]),
        (under_stores("17,1.8,144.28,Total sales"), vec![6]),
        (under_stores("17,1.8,44,Total Recall"), vec![]),
        (
            "x,y,note\n1,2\n2,4\n3,6,North Total\n3,7\n5,9\n8,16,South Total".into(),
            vec![4, 7],
        ),
        (
            "x,y,note\n1,2\n2,4\n3,6,Subtotal\n3,7\n5,9\n8,16,Subtotal".into(),
            vec![4, 7],
        ),
        (
            "x,y,note\n0.346,0.87\n0.33,2.96\n-0.457,2.81\n0.2,6.6".into(),
            vec![5],
        ),
        ("x,y,note\n0,0\n1,0.101\n2,0.198\n3,0.299".into(), vec![]),
        (
            "x,y,note\n0,0.002\n1,0.101\n2,0.198\n3,0.301".into(),
            vec![],
        ),
        (
            "x,y,note\n1,2,Good\n2,5,Average\n4,3,Poor\n3,4,Average".into(),
            vec![],
        ),
    ] {
        let notes = parse_ignoring_note(&text).unwrap().notes;
        assert_eq!(notes.len(), lines.len(), "{text:?}: {notes:?}");
        for (note, line) in notes.iter().zip(lines) {
            assert!(note.contains(&format!("line {line}")), "{text:?}: {note}");
        }
    }
}

#[test]
fn reads_what_pandas_r_and_numpy_save() {
    for (text, has_index) in [
        ("x,y\nTrue,2.5\nFalse,4", false),
        ("Unnamed: 0.1,Unnamed: 0,x,y\n0,0,1,2.5\n1,1,0,4", true),
        (",,x,y\na,0,1,2.5\na,1,0,4", true),
        (" x y\n7 1 2.5\n3 0 4", true),
        (
            "\"\";\"x\";\"y\"\n\"Mazda RX4\";TRUE;2,5\n\"Valiant\";FALSE;4",
            true,
        ),
        ("\"x\" \"y\"\n\"Mazda RX4\" 1 2.5\n\"Valiant\" 0 4", true),
        ("x\ty\n1\t1\t2.5\n2\t0\t4", true),
        ("x,y\n1,1,2.5\n2,0,4", true),
        (
            "# y over x, run 2\n# x y\n# m s\n  1.0   2.5\n  0.0   4.0\n# the end",
            false,
        ),
        ("#x y\n1\t2.5\n0\t4", false),
        ("A plot of y\nx y\n1 2,5\n0 4", false),
    ] {
        let table = parse(text, "y").unwrap();
        assert_eq!(table.names, ["x", "y"], "{text:?}");
        assert_eq!(table.values, [1.0, 2.5, 0.0, 4.0], "{text:?}");
        assert_eq!(!table.notes.is_empty(), has_index, "{text:?}");
        assert!(table.notes.iter().all(|note| note.contains("as an index")));
    }
    assert_eq!(parse("# y,x\n1,2\n# end", "y").unwrap().names, ["y", "x"]);
    assert_eq!(
        parse("# of rooms,y\n1,2", "y").unwrap().names[0],
        "# of rooms"
    );
}

#[test]
fn no_cell_moves_under_another_name() {
    for (text, message) in [
        (
            "x y z\n1 2 3\n4 5",
            "line 3 has 2 cells where the table has 3",
        ),
        ("x y\na 1 2\nb 3 4\n5 6", "line 4 has 2 cells"),
        ("# x y\n1 2 3\n2 4 5", "line 2 has 3 cells"),
        ("x,y\n1,2,5\n2,3,5\n3,4,5", "line 2 has `5` in column 3"),
        ("x;y\n0.5;2;5\n1.5;3;5", "line 2 has `5` in column 3"),
        ("The y of it\na,b\n1,2", "no column `y`"),
        ("# x y\n1.234, 5.678", "if spaces part those names"),
        ("1 2\n3 4", "put a line of names above it"),
    ] {
        let error = parse_with(text, |request| request.drop_missing = true).unwrap_err();
        assert!(error.to_string().contains(message), "{text:?}: {error}");
    }
}

#[test]
fn rows_with_missing_cells_are_dropped_on_request() {
    let dropping = |text: &str| parse_with(text, |request| request.drop_missing = true);
    for mark in ["", "NA", "nan", "<NA>", "#N/A", "#DIV/0!", "NULL", "."] {
        for delimiter in [",", " "] {
            let text = format!("x,z,y\n1,2,3\n4,{mark},6\n7,8,{mark}").replace(',', delimiter);
            let table = dropping(&text).unwrap();
            assert_eq!(table.values, [1.0, 2.0, 3.0]);
            assert_eq!(table.dropped_rows, 2);
            let error = parse(&text, "y").unwrap_err().to_string();
            assert!(error.starts_with("line 3, column `z`") && error.contains("--drop-missing"));
        }
    }
    for (text, message) in [
        ("x,y\n1,2\nNA,two", "line 3, column `y` is `two`"),
        ("x,y\n1,2\n3,Inf", "line 3, column `y` is `Inf`"),
        ("x,y\n1,\n,2", "each of its 2 rows has a missing cell"),
    ] {
        let error = dropping(text).unwrap_err().to_string();
        assert!(error.contains(message), "{text:?}: {error}");
    }
}

#[test]
fn only_the_chosen_columns_are_parsed() {
    let choosing = |names: &[&str]| {
        let text = "a,note,note,,Bb,BB,y\n1,text,,z,2,3,4";
        let names = names.iter().map(|name| name.to_string());
        parse_with(text, |request| request.predictors = names.collect())
    };
    assert_eq!(choosing(&["BB", "A"]).unwrap().values, [1.0, 3.0, 4.0]);
    for (names, message) in [
        (&["c"][..], "no column `c`; its columns are `a`, `note`"),
        (&["a", "A"], "twice"),
        (&["y"], "is the response"),
        (&["note"], "two columns are named `note`"),
        (&["bb"], "only in letter case"),
    ] {
        let error = choosing(names).unwrap_err().to_string();
        assert!(error.contains(message), "{names:?}: {error}");
    }
}

#[test]
fn an_open_quote_does_not_take_a_large_file_into_memory() {
    let text = format!(
        "x,y,note\n1.5,2,a\n\n3,4,\"b\n{}",
        "5,6,c\n".repeat(3 << 20)
    );
    let error = parse_ignoring_note(&text).unwrap_err().to_string();
    assert!(
        error.contains("line 4 does not end within 16 MiB"),
        "{error}"
    );
}
