package rtspcam

import (
	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/liberrors"
)

// handler keeps gortsplib's callbacks out of the Camera's API.
type handler struct{ *Camera }

func (h handler) OnDescribe(ctx *gortsplib.ServerHandlerOnDescribeCtx) (*base.Response, *gortsplib.ServerStream, error) {
	return h.admit(ctx.Conn, ctx.Request)
}

func (h handler) OnSetup(ctx *gortsplib.ServerHandlerOnSetupCtx) (*base.Response, *gortsplib.ServerStream, error) {
	return h.admit(ctx.Conn, ctx.Request)
}

func (h handler) admit(conn *gortsplib.ServerConn, request *base.Request) (*base.Response, *gortsplib.ServerStream, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.options.Username != "" && !conn.VerifyCredentials(request, h.options.Username, h.options.Password) {
		if len(request.Header["Authorization"]) > 0 {
			h.failedLogins++
		}
		return &base.Response{StatusCode: base.StatusUnauthorized}, nil, liberrors.ErrServerAuth{}
	}
	select {
	case <-h.done:
		return &base.Response{StatusCode: base.StatusNotFound}, nil, nil
	default:
		return &base.Response{StatusCode: base.StatusOK}, h.stream, nil
	}
}

func (h handler) OnPlay(ctx *gortsplib.ServerHandlerOnPlayCtx) (*base.Response, error) {
	h.locked(func() { h.readers[ctx.Session] = true })
	return &base.Response{StatusCode: base.StatusOK}, nil
}

// OnResponse releases the first frame. OnPlay is too early: the stream takes on the reader after it.
func (h handler) OnResponse(conn *gortsplib.ServerConn, _ *base.Response) {
	if session := conn.Session(); session != nil && session.State() == gortsplib.ServerSessionStatePlay {
		h.locked(func() { h.awaited = false })
		h.nudge()
	}
}

func (h handler) OnSessionClose(ctx *gortsplib.ServerHandlerOnSessionCloseCtx) {
	h.locked(func() { delete(h.readers, ctx.Session) })
}

// OnStreamWriteError drops a reader that has fallen too far behind, as a camera does.
func (h handler) OnStreamWriteError(ctx *gortsplib.ServerHandlerOnStreamWriteErrorCtx) {
	ctx.Session.Close()
}
