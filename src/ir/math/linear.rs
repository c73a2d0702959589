//! Vectors and square matrices of floats. A matrix is its columns in turn.

use crate::ir::Expr;

/// The sum of the products of one or more pairs, in order.
pub fn sum_of_products<'b>(pairs: impl IntoIterator<Item = (Expr<'b>, Expr<'b>)>, fused: bool) -> Expr<'b> {
    let mut pairs = pairs.into_iter();
    let (x, y) = pairs.next().expect("a sum has a term");
    pairs.fold(x * y, |sum, (x, y)| if fused { x.fma(y, sum) } else { sum + x * y })
}

pub fn dot<'b>(x: &[Expr<'b>], y: &[Expr<'b>]) -> Expr<'b> {
    sum_of_products(x.iter().copied().zip(y.iter().copied()), true)
}

pub fn length<'b>(x: &[Expr<'b>]) -> Expr<'b> {
    if let [only] = x { only.abs() } else { dot(x, x).sqrt() }
}

/// Not fused, so that parallel vectors give exactly zero.
pub fn cross<'b>(x: &[Expr<'b>], y: &[Expr<'b>]) -> [Expr<'b>; 3] {
    [(1, 2), (2, 0), (0, 1)].map(|(i, j)| x[i] * y[j] - y[i] * x[j])
}

fn cofactor<'b>(matrix: &[Expr<'b>], column: usize, row: usize) -> Expr<'b> {
    let size = matrix.len().isqrt();
    let kept = (0..matrix.len()).filter(|i| i / size != column && i % size != row);
    let minor = determinant(&kept.map(|i| matrix[i]).collect::<Vec<_>>());
    if (column + row).is_multiple_of(2) { minor } else { -minor }
}

pub fn determinant<'b>(matrix: &[Expr<'b>]) -> Expr<'b> {
    match *matrix {
        [only] => only,
        [a, b, c, d] => a * d - c * b,
        _ => sum_of_products((0..matrix.len().isqrt()).map(|row| (matrix[row], cofactor(matrix, 0, row))), true),
    }
}

pub fn inverse<'b>(matrix: &[Expr<'b>]) -> Vec<Expr<'b>> {
    let (size, determinant) = (matrix.len().isqrt(), determinant(matrix));
    let scale = determinant.b.float(determinant.ty(), 1.0) / determinant;
    (0..matrix.len()).map(|i| cofactor(matrix, i % size, i / size) * scale).collect()
}
