"""Other template locators, wrapped for the scorer.

OpenCV alone: match_template, sweep, sift, orb, hough. From PyPI (install with --no-deps so that
no second OpenCV wheel arrives): corrmatch and Multi-Template-Matching (mtm).

Score floors are lenient on purpose; the scorer's ``strict`` column applies a calibrated one.
"""

import math

import cv2
import numpy as np

from grouping._typing import Bytes, Floats
from scripts.locating.cases import Range, corners, pose
from scripts.locating.scoring import Find, iou

NCC = cv2.TM_CCOEFF_NORMED


def _fixed(*ranges: Range) -> None:
    if any(low != high for low, high in ranges):
        raise NotImplementedError


def _steps(low: float, high: float, step: float) -> Floats:
    return np.linspace(low, high, math.ceil((high - low) / step) + 1)


def _distinct(finds: list[Find], most: int, overlap: float = 0.5) -> list[Find]:
    kept: list[Find] = []
    for find in sorted(finds, key=lambda f: -f[1]):
        if len(kept) < most and all(iou(find[0], quad) < overlap for quad, _ in kept):
            kept.append(find)
    return kept


def _vertex(before: float, peak: float, after: float) -> float:
    bend = before - 2 * peak + after
    return float(np.clip(0.5 * (before - after) / bend, -0.5, 0.5)) if bend < 0 else 0.0


def _peaks(surface: Floats, most: int, radius: int) -> list[tuple[float, float, float]]:
    """(x, y, value) of the highest separate maxima, refined by parabolas."""
    work, found = surface.copy(), []
    for _ in range(most):
        _, value, _, (x, y) = cv2.minMaxLoc(work)
        if value <= -1:
            break
        dx = _vertex(*surface[y, x - 1 : x + 2]) if 0 < x < surface.shape[1] - 1 else 0
        dy = _vertex(*surface[y - 1 : y + 2, x]) if 0 < y < surface.shape[0] - 1 else 0
        found.append((x + dx, y + dy, value))
        work[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1] = -1
    return found


def match_template(template: Bytes, image: Bytes, angles: Range, scales: Range, most: int) -> list[Find]:
    """One cv2.matchTemplate call, whatever the ranges say."""
    peaks = _peaks(cv2.matchTemplate(image, template, NCC), most, min(template.shape) // 2)
    return [(corners(template.shape, np.array([[1, 0, x], [0, 1, y]])), v) for x, y, v in peaks]


def sweep(template: Bytes, image: Bytes, angles: Range, scales: Range, most: int) -> list[Find]:
    """|NCC| over an angle and scale grid at low resolution, refined level by level, then ECC."""
    top = max(0, int(math.log2(min(math.sqrt(template.size) / 14, min(template.shape) / 8))))
    models, frames = [template], [image]
    for _ in range(top):
        models.append(cv2.pyrDown(models[-1]))
    for _ in range(top + 1):
        frames.append(cv2.pyrDown(frames[-1]))

    def view(matrix: Floats, level: int, origin: Floats, size: tuple[int, int]) -> Bytes:
        """The image resampled into the template's frame at one pyramid level."""
        source = int(np.clip(round(level + math.log2(math.hypot(*matrix[:, 0]))), 0, top + 1))
        linear = matrix[:, :2] * 2**level
        back = np.c_[linear, matrix[:, 2] + linear @ origin] / 2**source
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(frames[source], back, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    step = 2.4 / max(models[top].shape)  # radians, and log scale: about a pixel at the rim
    pool = []
    for log_scale in _steps(*np.log(scales), step):
        for angle in _steps(*angles, math.degrees(step)):
            matrix = pose(template.shape, 0, 0, angle, math.exp(log_scale))
            box = corners(image.shape, cv2.invertAffineTransform(matrix)) / 2**top
            size = np.maximum(np.ptp(box, axis=0).astype(int) + 1, models[top].shape[::-1])
            surface = np.abs(cv2.matchTemplate(view(matrix, top, box.min(0), tuple(size)), models[top], NCC))
            for x, y, value in _peaks(surface, most + 1, min(models[top].shape) // 2):
                centre = matrix[:, :2] @ np.add(box.min(0), (x, y)) * 2**top
                if (centre >= 0).all() and (centre < image.shape[::-1]).all():
                    pool.append((value, centre, angle, log_scale))

    def probe(
        centre: Floats, angle: float, log_scale: float, level: int
    ) -> tuple[float, Floats, float, float]:
        matrix, (h, w) = pose(template.shape, *centre, angle, math.exp(log_scale)), models[level].shape
        surface = cv2.matchTemplate(view(matrix, level, np.full(2, -2.0), (w + 4, h + 4)), models[level], NCC)
        ((x, y, value),) = _peaks(np.abs(surface), 1, 0)
        return value, centre + matrix[:, :2] @ (x - 2, y - 2) * 2**level, angle, log_scale

    keep = 40 + 6 * most
    for level in range(max(top - 1, 0), -1, -1):
        step /= 2
        turns = [0] if angles[0] == angles[1] else [0, -math.degrees(step), math.degrees(step)]
        zooms = [] if scales[0] == scales[1] else [-step, step]
        pool = sorted(pool, key=lambda p: -p[0])[:keep]
        pool = [max((probe(c, a + t, s, level) for t in turns), key=lambda p: p[0]) for _, c, a, s in pool]
        pool = [
            max([p, *(probe(p[1], p[2], p[3] + z, level) for z in zooms)], key=lambda p: p[0]) for p in pool
        ]
        keep = max(keep // 4, 3 * most)

    shape = template.shape
    rough = [(corners(shape, pose(shape, *c, a, math.exp(s))), v) for v, c, a, s in pool]
    motion = cv2.MOTION_TRANSLATION if angles[0] == angles[1] else cv2.MOTION_EUCLIDEAN
    motion = motion if scales[0] == scales[1] else cv2.MOTION_AFFINE
    outline, finds = corners(shape, np.eye(2, 3)), []
    for quad, value in _distinct(rough, most):
        matrix = np.linalg.lstsq(np.c_[outline, np.ones(4)], quad, rcond=None)[0].T
        patch = view(matrix, 0, np.full(2, -4.0), (shape[1] + 8, shape[0] + 8))
        if cv2.matchTemplate(patch[4:-4, 4:-4], template, NCC)[0, 0] < 0:
            patch = 255 - patch
        try:
            start = np.array([[1, 0, 4], [0, 1, 4]], np.float32)
            fine = cv2.findTransformECC(template, patch, start, motion, (3, 15, 1e-4), None, 1)[1]
            moved = corners(shape, fine) - 4
            if np.abs(moved - outline).max() < 4:
                quad = moved @ matrix[:, :2].T + matrix[:, 2]
        except cv2.error:  # no convergence: the grid's pose stands
            pass
        finds.append((quad, value))
    return finds


def _keypoints(
    detector: cv2.Feature2D, norm: int, template: Bytes, image: Bytes, angles: Range, scales: Range, most: int
) -> list[Find]:
    """Ratio test, then one RANSAC similarity after another. The score is the inlier count."""
    pad = 16
    padded = cv2.copyMakeBorder(template, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
    own, own_codes = detector.detectAndCompute(padded, np.pad(np.full_like(template, 255), pad))
    seen, seen_codes = detector.detectAndCompute(image, None)
    if min(len(own), len(seen)) < 3:
        return []
    # With several instances the ratio test only makes sense from the image to the template.
    query, train = (own_codes, seen_codes) if most == 1 else (seen_codes, own_codes)
    good = [a for a, b in cv2.BFMatcher(norm).knnMatch(query, train, 2) if a.distance < 0.85 * b.distance]
    pairs = [(m.queryIdx, m.trainIdx)[:: 1 if most == 1 else -1] for m in good]
    points = np.array([own[i].pt + seen[j].pt for i, j in pairs], np.float32).reshape(-1, 4)
    points, finds = np.unique(points - np.float32([pad, pad, 0, 0]), axis=0), []
    for _ in range(2 * most + 3):
        if len(points) < 3 or len(finds) == most:
            break
        source, target = points[:, :2].copy(), points[:, 2:].copy()
        matrix, inliers = cv2.estimateAffinePartial2D(source, target, maxIters=5000, confidence=0.999)
        if matrix is None or inliers.sum() < 3:
            break
        points = points[inliers.ravel() == 0]
        angle, scale = math.degrees(math.atan2(matrix[1, 0], matrix[0, 0])), math.hypot(*matrix[:, 0])
        if angles[0] - 10 <= angle <= angles[1] + 10 and scales[0] / 1.2 <= scale <= scales[1] * 1.2:
            finds.append((corners(template.shape, matrix), float(inliers.sum())))
    return _distinct(finds, most)


def sift(template: Bytes, image: Bytes, angles: Range, scales: Range, most: int) -> list[Find]:
    detector = cv2.SIFT_create(contrastThreshold=0.02, enable_precise_upscale=True)
    return _keypoints(detector, cv2.NORM_L2, template, image, angles, scales, most)


def orb(template: Bytes, image: Bytes, angles: Range, scales: Range, most: int) -> list[Find]:
    detector = cv2.ORB_create(max(10_000, image.size // 60), edgeThreshold=16, patchSize=21, fastThreshold=10)
    return _keypoints(detector, cv2.NORM_HAMMING, template, image, angles, scales, most)


def hough(template: Bytes, image: Bytes, angles: Range, scales: Range, most: int) -> list[Find]:
    """cv2's Ballard transform once per angle. The score is votes per template edge pixel."""
    _fixed(scales)

    def edges(grey: Bytes) -> tuple[Bytes, Floats, Floats]:
        grey = cv2.GaussianBlur(grey, (0, 0), 1.2)
        return cv2.Canny(grey, 30, 70), cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)

    scene, half, finds = edges(image), int(math.hypot(*template.shape) / 2) + 2, []
    voter = cv2.createGeneralizedHoughBallard()
    voter.setLevels(24)
    voter.setDp(2)
    voter.setMinDist(1)
    for angle in _steps(*angles, 3):
        matrix, size = pose(template.shape, half, half, angle, scales[0]), (2 * half + 1,) * 2
        marks, dx, dy = edges(cv2.warpAffine(template, matrix, size, borderMode=cv2.BORDER_REPLICATE))
        marks[cv2.warpAffine(np.full_like(template, 255), matrix, size) < 255] = 0
        if count := np.count_nonzero(marks):
            voter.setTemplate(marks, dx, dy, (half, half))
            voter.setVotesThreshold(max(4, int(0.12 * count)))
            places, votes = voter.detect(*scene)
            if places is not None:
                places, votes = places.reshape(-1, 4), votes.reshape(-1, 3)[:, 0]
                for i in np.argsort(-votes)[:most]:
                    where = pose(template.shape, *places[i, :2], angle, scales[0])
                    finds.append((corners(template.shape, where), votes[i] / count))
    return _distinct(finds, most)


def corrmatch(template: Bytes, image: Bytes, angles: Range, scales: Range, most: int) -> list[Find]:
    import corrmatch as peer

    _fixed(scales)
    (h, w), turning = template.shape, angles[0] != angles[1]
    levels = 1 + max(0, int(math.log2(min(h, w) / 12)))
    model = peer.Template(template)
    model = (
        model.compile(peer.CompileConfig(max_levels=levels)) if turning else model.compile_no_rotation(levels)
    )
    config = peer.MatchConfig(
        rotation="enabled" if turning else "disabled",
        beam_width=max(8, 3 * most),
        per_angle_topk=max(3, most),
    )
    hits = model.matcher(config).match_topk(image, 3 * most if most > 1 else 1)
    poses = [(pose((h, w), m.x + (w - 1) / 2, m.y + (h - 1) / 2, m.angle_deg), m.score) for m in hits]
    return _distinct([(corners((h, w), matrix), value) for matrix, value in poses], most)


def mtm(template: Bytes, image: Bytes, angles: Range, scales: Range, most: int) -> list[Find]:
    """Multi-Template-Matching: cv2.matchTemplate and overlap removal; it has no pose search."""
    import MTM

    _fixed(angles, scales)
    hits = MTM.matchTemplates([("", template)], image, N_object=most)
    return [(corners(template.shape, np.array([[1, 0, b[0]], [0, 1, b[1]]])), float(v)) for _, b, v in hits]
