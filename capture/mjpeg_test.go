package capture

import (
	"fmt"
	"testing"

	"github.com/bluenviron/gortsplib/v5"
	"github.com/bluenviron/gortsplib/v5/pkg/base"
	"github.com/bluenviron/gortsplib/v5/pkg/description"
	"github.com/bluenviron/gortsplib/v5/pkg/format"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"andon/internal/rig"
)

type oneStream struct{ *gortsplib.ServerStream }

func (o *oneStream) OnDescribe(*gortsplib.ServerHandlerOnDescribeCtx) (*base.Response, *gortsplib.ServerStream, error) {
	return &base.Response{StatusCode: base.StatusOK}, o.ServerStream, nil
}

func (o *oneStream) OnSetup(*gortsplib.ServerHandlerOnSetupCtx) (*base.Response, *gortsplib.ServerStream, error) {
	return o.OnDescribe(nil)
}

func (o *oneStream) OnPlay(*gortsplib.ServerHandlerOnPlayCtx) (*base.Response, error) {
	return &base.Response{StatusCode: base.StatusOK}, nil
}

func TestMJPEGOverRTSPBesideASoundTrack(t *testing.T) {
	t.Parallel()
	kind := &format.MJPEG{}
	sound := &description.Media{Type: description.MediaTypeAudio, Formats: []format.Format{&format.G711{PayloadTyp: 8, SampleRate: 8000, ChannelCount: 1}}}
	video := &description.Media{Type: description.MediaTypeVideo, Formats: []format.Format{kind}}
	server := &gortsplib.Server{RTSPAddress: fmt.Sprint("127.0.0.1:", rig.FreePort(t))}
	stream := &gortsplib.ServerStream{Server: server, Desc: &description.Session{Medias: []*description.Media{sound, video}}}
	server.Handler = &oneStream{stream}
	require.NoError(t, server.Start())
	defer server.Close()
	require.NoError(t, stream.Initialize())
	defer stream.Close()
	encoder, err := kind.CreateEncoder()
	require.NoError(t, err)

	camera := start(t, Spec{Source: "rtsp://" + server.RTSPAddress + "/s"}, []Watch{each})
	rig.Wait(t, "a frame to get through", func() bool {
		packets, err := encoder.Encode(jpeg(t, 70))
		require.NoError(t, err)
		for _, packet := range packets {
			require.NoError(t, stream.WritePacketRTP(video, packet))
		}
		return camera.Status().State == Running
	})
	assert.InDelta(t, 70, camera.next().stats.Brightness, 2)
}
