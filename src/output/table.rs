//! Aligned columns for a terminal.

use unicode_width::UnicodeWidthStr;

const COLUMN_GAP: usize = 2;

/// Pads each cell to the display width of its column. Rows may differ in length.
pub fn format_table(rows: &[Vec<String>]) -> String {
    let mut column_widths: Vec<usize> = Vec::new();
    for row in rows {
        column_widths.resize(column_widths.len().max(row.len()), 0);
        for (column_width, cell) in column_widths.iter_mut().zip(row) {
            *column_width = measure_width(cell).max(*column_width);
        }
    }
    let mut table = String::new();
    for row in rows {
        let mut line = String::new();
        for (cell, column_width) in row.iter().zip(&column_widths) {
            line += cell;
            line += &" ".repeat(column_width - measure_width(cell) + COLUMN_GAP);
        }
        table += line.trim_end();
        table.push('\n');
    }
    table
}

/// The number of terminal columns that `cell` occupies, without its escape sequences.
fn measure_width(cell: &str) -> usize {
    anstream::adapter::strip_str(cell).map(UnicodeWidthStr::width).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::style::{BOLD, apply_style};

    #[test]
    fn columns_align_by_display_width() {
        let rows = [["日本", "a"], ["e\u{301}", "b"], ["abc", "c"]].map(|row| row.map(String::from).to_vec());
        assert_eq!(format_table(&rows), "日本  a\ne\u{301}     b\nabc   c\n");
    }

    #[test]
    fn escape_sequences_have_zero_width() {
        let styled_cell = apply_style(BOLD, "a");
        let rows = [vec![styled_cell.clone(), "b".into()], vec!["cc".into(), "d".into()]];
        assert_eq!(format_table(&rows), format!("{styled_cell}   b\ncc  d\n"));
    }
}
