use super::*;

fn parse(text: &str, response: &str) -> Result<Table> {
    Table::parse(text, response, &[], None)
}

fn parse_ignoring_note(text: &str) -> Result<Table> {
    Table::parse(text, "y", &["note".into()], None)
}

#[test]
fn reads_a_table_however_it_was_saved() {
    let assert_clean = |table: Table| {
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
    let grouped = Table::parse("x;y\n1.234;2", "y", &[], Some(Decimal::Comma)).unwrap();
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
